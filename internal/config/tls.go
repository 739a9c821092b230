package config

// TLS names the page's certificate and key. Both are empty for plain HTTP.
type TLS struct {
	CertFile string
	KeyFile  string
}

func (s *TLS) read(t *table, dir string) {
	t.file("cert_file", dir, &s.CertFile)
	t.file("key_file", dir, &s.KeyFile)
	if (s.CertFile == "") != (s.KeyFile == "") {
		t.refuse("", "needs both cert_file and key_file")
	}
}
