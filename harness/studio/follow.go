package studio

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
)

// followView is what a run's page needs in order to follow the run, whichever process works on it.
type followView struct {
	Run *runView
	// Shown is the digest of the view that the page has.
	Shown string
}

// Follow returns the start of following the run, for a page that shows it as it is now.
func (v *runView) Follow() followView { return followView{v, v.viewDigest()} }

// Link is the address that answers once the page's head is out of date.
func (f followView) Link() string {
	query := url.Values{"tab": {f.Run.Tab}, "iteration": {fmt.Sprint(f.Run.Chosen)}, "shown": {f.Shown}, "head": {f.head()}}
	return "runs/" + f.Run.Name + "/follow?" + query.Encode()
}

// Stale reports whether the page's view no longer shows the run as it is.
func (f followView) Stale() bool { return f.Shown != f.Run.viewDigest() }

// head changes with what the top of the page says.
func (f followView) head() string {
	v := f.Run
	return digest(v.Status, v.Seen(), v.UpdatedAt, v.Tree, v.Stopping(), f.Stale())
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

// viewDigest changes with what the run's view shows. A live log is left out, as it is added to in place.
func (v *runView) viewDigest() string {
	switch {
	case !v.Running():
		return digest(v.Status, v.Seen())
	case v.Tab == "log":
		return digest(v.StartedAt)
	case v.Tab == "overview" || v.Tab == "prompts":
		return digest(v.UpdatedAt, v.Tree, v.Usage, len(v.callDirs()), len(v.replies()))
	}
	return digest(v.StartedAt, v.Tree, len(v.Iterations))
}

func follow(w http.ResponseWriter, r *http.Request, v *runView) error {
	v.Tab = r.FormValue("tab")
	f := followView{v, r.FormValue("shown")}
	if f.head() == r.FormValue("head") {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return fragment(w, http.StatusOK, "followed-head", f)
}
