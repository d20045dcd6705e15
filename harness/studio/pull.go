package studio

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"gateloop/harness/pr"
)

// pullView is a pull request that is yet to be opened.
type pullView struct {
	pr.Result
	// Digest comes back with the form, so that what is opened is what was shown.
	Digest string
}

func pullOptions(r *http.Request) pr.Options {
	field := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	return pr.Options{
		Branch: field("branch"), Base: field("base"), Remote: field("remote"), Forge: field("forge"),
		Draft: r.Form.Has("draft"), WithExam: r.Form.Has("with-exam"), WithUncommitted: r.Form.Has("with-uncommitted"),
	}
}

// planPull returns the request that the form would open.
func (s *Server) planPull(r *http.Request, v *runView) (pullView, error) {
	if err := v.asSeen(r); err != nil {
		return pullView{}, err
	}
	options := pullOptions(r)
	options.DryRun = true
	plan, err := pr.Open(uncancelled(r), s.dir, v.Name, options)
	shown := fmt.Appendf(nil, "%q", []string{plan.Title, plan.Body, plan.Branch, plan.Base, plan.Remote})
	return pullView{plan, fmt.Sprintf("%x", sha256.Sum256(shown))}, err
}

// pull shows the request, or opens the one that has been shown.
func (s *Server) pull(w http.ResponseWriter, r *http.Request, v *runView) error {
	plan, err := s.planPull(r, v)
	switch shown := r.FormValue("open"); {
	case err != nil:
		return err
	case shown == "":
		return fragment(w, http.StatusOK, "pull-preview", struct {
			pullView
			Run *runView
		}{plan, v})
	case shown != plan.Digest:
		return errors.New("the pull request is no longer the one that is shown, so nothing was pushed; preview it again")
	}
	opened, err := pr.Open(uncancelled(r), s.dir, v.Name, pullOptions(r))
	if err != nil {
		return err
	}
	v.JustOpened = &opened
	w.Header().Set("HX-Retarget", "main")
	return s.showAgain(w, v)
}
