package pr

import (
	"context"
	"net/url"
	"strings"
	"time"

	"gateloop/executor/proc"
)

// address is a project on a forge. It is the zero value for a remote that is a folder.
type address struct {
	// scheme and host, with any port, are those of the forge's pages. path is OWNER/NAME, with any groups between them.
	scheme, host, path string
}

// addressOf returns the first address among the spellings of a remote's URL, with a host that is an alias in ssh's config resolved.
func addressOf(ctx context.Context, urls []string) address {
	for _, remote := range urls {
		a, overSSH := parseAddress(remote)
		if a.host == "" {
			continue
		}
		if overSSH {
			a.host = sshHost(ctx, a.host)
		}
		return a
	}
	return address{}
}

// parseAddress reads a URL in any form that git takes. It drops a login.
func parseAddress(remote string) (a address, overSSH bool) {
	a.scheme = "https"
	if strings.Contains(remote, "://") {
		u, err := url.Parse(remote)
		if err != nil || u.Scheme == "file" {
			return address{}, false
		}
		if a.host, a.path, overSSH = u.Hostname(), u.Path, strings.Contains(u.Scheme, "ssh"); strings.HasPrefix(u.Scheme, "http") {
			a.scheme, a.host = u.Scheme, u.Host
		}
	} else if login, path, ok := strings.Cut(remote, ":"); ok && !strings.Contains(login, "/") {
		a.host, a.path, overSSH = login[strings.LastIndex(login, "@")+1:], path, true
	}
	a.host, a.path = strings.ToLower(a.host), strings.TrimSuffix(strings.Trim(a.path, "/"), ".git")
	if a.host == "" || a.host[0] == '-' || !strings.Contains(a.path, "/") {
		return address{}, false
	}
	return a, overSSH
}

// sshHost returns the forge that ssh reaches under a name, such as "github-work". It connects to nothing.
func sshHost(ctx context.Context, name string) string {
	out, _ := proc.Output(ctx, proc.Spec{Argv: []string{"ssh", "-G", name}, Timeout: 5 * time.Second}) // without ssh, the name stands
	for line := range strings.Lines(string(out)) {
		host, ok := strings.CutPrefix(strings.TrimSpace(line), "hostname ")
		if isAlias := !strings.Contains(name, "."); ok && (isAlias || strings.HasSuffix(host, "github.com") || strings.HasSuffix(host, "gitlab.com")) {
			name = host
		}
	}
	switch name { // these only serve SSH on the port of HTTPS
	case "ssh.github.com":
		return "github.com"
	case "altssh.gitlab.com":
		return "gitlab.com"
	}
	return name
}

func (a address) owner() string {
	owner, _, _ := strings.Cut(a.path, "/")
	return owner
}

// flag returns a flag of a forge's CLI that names the project. With no address there is none, and the CLI looks at the remotes itself.
func (a address) flag(name string) []string {
	if a.host == "" {
		return nil
	}
	return []string{name, a.scheme + "://" + a.host + "/" + a.path}
}
