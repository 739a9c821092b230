package config

// Jsonnet says how a source's Jsonnet files are evaluated.
type Jsonnet struct {
	// Libs are the folders in which imports are looked for, as clean paths from the source's root. A later one wins.
	Libs []string `toml:"libs"`
	// ExtVars and TLAs are strings. ExtCode and TLACode are Jsonnet.
	ExtVars map[string]string `toml:"ext_vars"`
	ExtCode map[string]string `toml:"ext_code"`
	TLAs    map[string]string `toml:"tlas"`
	TLACode map[string]string `toml:"tla_code"`
}

func (j *Jsonnet) check(t section) {
	for i := range j.Libs {
		t.check("jsonnet.libs", &j.Libs[i], subPath)
	}
	for name := range j.ExtCode {
		if _, twice := j.ExtVars[name]; twice {
			t.refuse("jsonnet.ext_code", "%q is in ext_vars too; keep one of the two", name)
		}
	}
	for name := range j.TLACode {
		if _, twice := j.TLAs[name]; twice {
			t.refuse("jsonnet.tla_code", "%q is in tlas too; keep one of the two", name)
		}
	}
}
