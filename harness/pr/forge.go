package pr

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"gateloop/executor/proc"
)

// forge is a kind of host, and how its CLI is spoken to.
type forge struct {
	// name is what --forge takes, and hostVariable names the CLI's own host.
	name, program, hostVariable string
	// list returns the call that prints the requests from the route's branch, newest first, and read reads what it prints.
	list func(route) call
	read func(r route, output []byte) ([]request, error)
	// create returns the call that opens a request and prints its address.
	create func(r route, title, body string, draft bool) call
	// update returns the call that gives an open request a new body, and the route's base.
	update func(r route, open request, body string) call
}

var forges = []forge{gitHub, gitLab}

// call is one command of a forge's CLI.
type call struct {
	args  []string
	input string
}

// request is a pull request or a merge request that a forge has.
type request struct {
	number          int
	url, body, base string
	open, merged    bool
}

// chooseForge returns the forge of that name or, with none, of the host. Its CLI is installed.
func chooseForge(ctx context.Context, dir, name, host string) (forge, error) {
	installed := slices.DeleteFunc(slices.Clone(forges), func(f forge) bool {
		_, err := proc.LookPath(proc.Spec{Argv: []string{f.program}, Dir: dir})
		return err != nil
	})
	for _, f := range forges {
		if f.name != name && (name != "" || !f.serves(host)) {
			continue
		}
		if !slices.ContainsFunc(installed, func(other forge) bool { return other.name == f.name }) {
			return f, fmt.Errorf("%s is not installed, or not on PATH: install it and run `%[1]s auth login`, or use --dry-run", f.program)
		}
		return f, nil
	}
	switch {
	case len(installed) == 0:
		return forge{}, errors.New("neither gh nor glab is installed: install the one for your forge and log in with it, or use --dry-run")
	case host == "" && len(installed) == 1:
		return installed[0], nil
	case host == "":
		return forge{}, errors.New("the remote's address names no forge: say which it is with --forge github or --forge gitlab")
	}
	for _, f := range installed {
		if _, err := f.run(ctx, dir, call{args: []string{"auth", "status", "--hostname", host}}); err == nil {
			return f, nil
		}
	}
	return forge{}, fmt.Errorf("neither gh nor glab is logged in to %s: run `gh auth login` or `glab auth login` for it, or give --forge", host)
}

// serves reports whether a host is of this kind by its name, or by the CLI's own variable.
func (f forge) serves(host string) bool {
	own := strings.ToLower(strings.TrimSuffix(os.Getenv(f.hostVariable), "/"))
	if _, rest, ok := strings.Cut(own, "://"); ok {
		own = rest
	}
	return host != "" && (host == own || strings.HasPrefix(host, f.name+"."))
}

// run runs the CLI with the user's logins, and keeps it from asking, colouring or looking for updates.
func (f forge) run(ctx context.Context, dir string, c call) ([]byte, error) {
	const limit = 5 * time.Minute
	return proc.Output(ctx, proc.Spec{
		Argv: append([]string{f.program}, c.args...), Dir: dir, Stdin: strings.NewReader(c.input), Timeout: limit, Attended: true,
		Env: []string{"GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GLAB_CHECK_UPDATE=false", "NO_COLOR=1", "GH_FORCE_TTY", "CLICOLOR_FORCE"},
	})
}

// find returns the open request from the route's branch, or else the latest, or the zero value.
func (f forge) find(ctx context.Context, dir string, r route) (request, error) {
	out, err := f.run(ctx, dir, f.list(r))
	if err != nil {
		return request{}, err
	}
	all, _ := f.read(r, out) // what is no list has no request in it, and a forge opens no second one for a branch
	if i := slices.IndexFunc(all, func(q request) bool { return q.open }); i >= 0 {
		return all[i], nil
	} else if len(all) > 0 {
		return all[0], nil
	}
	return request{}, nil
}

var webAddress = regexp.MustCompile(`https?://[[:graph:]]+`)

// lastAddress returns the last URL in a CLI's output, or "".
func lastAddress(output []byte) string {
	all := webAddress.FindAll(output, -1)
	if len(all) == 0 {
		return ""
	}
	return string(all[len(all)-1])
}
