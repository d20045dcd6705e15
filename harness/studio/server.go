// Package studio serves the pages on which people build workflows, watch runs and review verdicts.
// It decides nothing: it reads the records, and acts through the same functions as the commands.
package studio

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gateloop/harness"
	"gateloop/harness/runs"
	"gateloop/trace"
)

// policy lets a page load only the studio's own files. No inline script or style runs, and nothing is evaluated.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

// Server is the studio of one project.
type Server struct {
	// dir is where the studio was started, and program the Gateloop that runs what it starts.
	dir, program string
	project      project
	listener     net.Listener
	routes       *http.ServeMux

	// token starts every path. It is no cookie, as a browser would send that to every port of this machine.
	token string
	// ticket leads to the token once. A browser's command line, which other users can read, has only this.
	ticket     string
	ticketUsed atomic.Bool

	listing listing
	saving  sync.Mutex
	// acting is held for reading by each action, so that closing the studio cuts no apply or save short.
	acting sync.RWMutex
}

// Listen opens the studio of the project around dir on a loopback port; 0 takes a free one. program is Gateloop's own path.
func Listen(ctx context.Context, dir, program string, port int) (*Server, error) {
	root, err := runs.Root(ctx, dir)
	if err != nil {
		return nil, err
	}
	s := &Server{program: program, token: rand.Text(), ticket: rand.Text()}
	if s.dir, err = filepath.Abs(dir); err == nil {
		s.dir, err = filepath.EvalSymlinks(s.dir)
	}
	if err != nil {
		return nil, err
	}
	if s.project, err = openProject(root); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; name another --port, or none", err), s.project.files.Close())
	}
	s.route()
	_, _ = s.listing.all(s.project, false) // ready before a browser asks, which is shown any error
	return s, nil
}

// Address returns the studio's address, with its token.
func (s *Server) Address() string { return s.origin() + s.base() }

// Ticket returns an address that leads to the studio once.
func (s *Server) Ticket() string { return s.origin() + "/" + s.ticket }

func (s *Server) origin() string { return "http://" + s.listener.Addr().String() }
func (s *Server) base() string   { return "/" + s.token + "/" }

// Serve answers until ctx ends. The runs that it has started go on.
func (s *Server) Serve(ctx context.Context) error {
	defer s.project.files.Close()
	server := &http.Server{
		Handler: s, DisableGeneralOptionsHandler: true, // which would answer with no token
		ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		s.acting.Lock()
		defer s.acting.Unlock()
		return server.Close()
	}
}

func (s *Server) route() {
	s.routes = http.NewServeMux()
	routes := s.workRoutes()
	maps.Copy(routes, map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":               s.listRuns,
		"GET /runs/{name}":       s.onRun(s.showRun),
		"GET /runs/{name}/{tab}": s.onRun(s.showRun),

		"GET /runs/{name}/rows":   s.onRun(moreRows),
		"GET /runs/{name}/prompt": s.onRun(showPrompt),

		"POST /runs/{name}/review": s.onRun(s.answer),
		"POST /runs/{name}/reply":  s.onRun(s.reply),
		"POST /runs/{name}/settle": s.onRun(s.settle),
		"POST /runs/{name}/pull":   s.onRun(s.pull),
		"POST /runs/{name}/apply":  s.onRun(s.deliver),

		"GET /assets/{file...}": serveAsset,
		"/":                     func(http.ResponseWriter, *http.Request) error { return notFound{errors.New("there is no such page")} },
	})
	for pattern, handle := range routes {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); err != nil {
				s.fail(w, r, err)
			}
		})
	}
}

// ServeHTTP lets through only what comes with the token, to a loopback name, from the studio's own pages.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	is := func(secret string) bool { return subtle.ConstantTimeCompare([]byte(first), []byte(secret)) == 1 }
	origin := r.Header.Get("Origin")
	switch {
	case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "The studio answers only to 127.0.0.1 and localhost.", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "The studio answers only to its own pages.", http.StatusForbidden)
	case is(s.ticket) && !s.ticketUsed.Swap(true), is(s.token) && r.URL.Path == "/"+first:
		http.Redirect(w, r, s.base(), http.StatusSeeOther)
	case !is(s.token):
		http.Error(w, "Open the address that `gateloop studio` printed. It has a new token each time the studio starts.", http.StatusUnauthorized)
	default:
		r.Body = http.MaxBytesReader(w, r.Body, 4*harness.MaxTask) // with room for a form's encoding
		if err := r.ParseForm(); err != nil {
			s.fail(w, r, fmt.Errorf("the form cannot be read: %w", err))
			return
		}
		if r.Method == http.MethodPost {
			s.acting.RLock()
			defer s.acting.RUnlock()
		}
		http.StripPrefix("/"+s.token, s.routes).ServeHTTP(w, r)
	}
}

// project is the folder that the studio shows. No link leads its reads outside.
type project struct {
	root  string
	files *os.Root
	store trace.Store
}

func openProject(root string) (project, error) {
	files, err := os.OpenRoot(root)
	return project{root, files, trace.NewStore(root)}, err
}

// relative returns a path from the project's root, where it is not one already.
func (p project) relative(path string) string {
	if rel, err := filepath.Rel(p.root, path); err == nil {
		return rel
	}
	return path
}

// regular refuses all but a plain file of the project's. An agent can leave a link or a pipe in its own folder of the record.
func (p project) regular(path string) error {
	info, err := p.files.Lstat(p.relative(path))
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", p.relative(path))
	}
	return err
}

func (p project) open(path string) (*os.File, error) {
	if err := p.regular(path); err != nil {
		return nil, err
	}
	return p.files.Open(p.relative(path))
}

func (p project) read(path string) ([]byte, error) {
	if err := p.regular(path); err != nil {
		return nil, err
	}
	return p.files.ReadFile(p.relative(path))
}

func (p project) readJSON(path string, v any) error {
	if err := p.regular(path); err != nil {
		return err
	}
	return trace.ReadJSON(path, v)
}

// holds reports whether path, with its links followed, is in the project or would be.
func (p project) holds(path string) bool {
	_, err := p.files.Stat(p.relative(path))
	return err == nil || errors.Is(err, fs.ErrNotExist)
}
