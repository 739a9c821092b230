package kubeapi

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAStreamKeepsWhatTheServerReadAhead(t *testing.T) {
	received := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(received)
		w, _, cancel := watchConnection(w, &request{Request: r})
		defer cancel()
		_, stream, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		_, _ = stream.WriteString("!") // the client's read fails if this does
		_ = stream.Flush()
		all, _ := io.ReadAll(stream) // what came is compared
		received <- string(all)
	}))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\n\r\nearly")
	_, err = conn.Read(make([]byte, 1))
	_, _ = io.WriteString(conn, " and late")
	_ = conn.Close()
	got := <-received
	if err != nil || got != "early and late" {
		t.Errorf("got %q, %v", got, err)
	}
}
