package config

// TLS names the page's certificate and key. Both are empty for plain HTTP.
type TLS struct {
	CertFile string `toml:"cert_file"`
	KeyFile  string `toml:"key_file"`
}

func (s *TLS) check(t section) {
	t.file("cert_file", &s.CertFile)
	t.file("key_file", &s.KeyFile)
	if (s.CertFile == "") != (s.KeyFile == "") {
		t.refuse("", "needs both cert_file and key_file")
	}
}
