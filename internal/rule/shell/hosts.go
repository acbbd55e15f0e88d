package shell

import (
	"net/url"
	"strings"

	"github.com/remit-pdp/remit/internal/value/lazy"
)

var (
	// urlStart matches up to the host of a URL, which may follow a key as in remote=https://….
	urlStart = lazy.Regexp(`^(?:[\w.-]+[=@])?([A-Za-z][A-Za-z0-9+.-]*)://`)
	// loginAndHost matches the user@host: with which git and scp name a remote path.
	loginAndHost = lazy.Regexp(`^[\w.-]+@([\w-]+(?:\.[\w-]+)*\.[A-Za-z][\w-]*):`)
)

// addAddress notes the host or the file of a word that is a URL or a remote path, and reports whether it is one.
func (r *reader) addAddress(w word, in folders, role string, subtree bool) bool {
	if len(w.text) > len("file:") && strings.EqualFold(w.text[:len("file:/")], "file:/") {
		r.addFileURL(w, in, role, subtree)
		return true
	}
	if start := urlStart.FindString(w.text); start != "" {
		r.addAuthority(w.text[len(start):])
		return true
	}
	if match := loginAndHost.FindStringSubmatch(w.text); match != nil {
		r.addHost(match[1])
		return true
	}
	return false
}

func (r *reader) addFileURL(w word, in folders, role string, subtree bool) {
	address, err := url.Parse(w.text)
	if err != nil || strings.ContainsAny(address.Path, "\x00{[") || address.Path != strings.ToValidUTF8(address.Path, "") {
		r.unknown(w.text, "is a file's URL that programs could read in several ways")
		return
	}
	w.text = address.Path
	r.addPath(w, in, role, subtree)
}

// addAuthority notes the host in a text that starts like user@host:port/path.
func (r *reader) addAuthority(text string) {
	authority := text
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		authority = text[:end]
	}
	if strings.Count(authority, "@") > 1 || strings.ContainsAny(authority, "\\ \t\n") {
		// The text is left out, since it may hold a password.
		r.unknown("…@…", "is an address in which programs could find different hosts")
		return
	}
	host := authority[strings.IndexByte(authority, '@')+1:]
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	if host != "" {
		r.addHost(host)
	}
}

// addTarget notes a word that a network program takes for an address, with a scheme or without.
func (r *reader) addTarget(w word, in folders) {
	if !w.opaque && !r.addAddress(w, in, RoleOperand, false) {
		r.addAuthority(w.text)
	}
}

// addRemotePath notes the host of an operand such as host:path, and reports whether it is one.
func (r *reader) addRemotePath(w word) bool {
	host, _, hasColon := strings.Cut(w.text, ":")
	if w.opaque || !hasColon || host == "" || strings.Contains(host, "/") || urlStart.MatchString(w.text) {
		return false
	}
	r.addAuthority(host)
	return true
}

func (r *reader) addHost(host string) {
	if !r.hosts[host] {
		r.hosts[host] = true
		r.line.Hosts = append(r.line.Hosts, host)
		r.checkCount()
	}
}
