//go:build unix

package bench

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
)

// The callers share the cores with the server, so they write HTTP requests that were put together beforehand.

// post returns the bytes of a request. Each of the further headers ends with CRLF.
func post(address, path, headers string, body []byte) []byte {
	const request = "POST %s HTTP/1.1\r\nHost: %s\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
	return fmt.Appendf(nil, request, path, address, headers, len(body), body)
}

// line is one caller's own connection.
type line struct {
	io.WriteCloser
	*bufio.Reader
}

func (p *plan) openLines(address string) []line {
	lines := make([]line, callers)
	for i := range lines {
		conn := must(net.Dial("tcp", address))
		p.Cleanup(func() { conn.Close() })
		lines[i] = line{conn, bufio.NewReader(conn)}
	}
	return lines
}

// reconnecting gives a contender new lines before each turn, since an HTTP server closes a connection that stays idle
// through the other servers' turns.
func (p *plan) reconnecting(c *contender, address string, lines *[]line) *contender {
	draw := c.prepare
	c.prepare = func(n int) {
		for _, l := range *lines {
			l.Close()
		}
		*lines = p.openLines(address)
		draw(n)
	}
	return c
}

func (l line) exchange(request []byte) (status int, body []byte) {
	must(l.Write(request))
	response, err := http.ReadResponse(l.Reader, nil)
	must(0, err)
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}
