package studio

import (
	"net/http"
	"slices"
	"time"

	"gateloop/harness/runs"
)

// startingView shows the runs whose init_script is at work, which have no log yet.
type startingView struct {
	// Only is the id of the one run to show, or "" for all.
	Only string
	Runs []startingRun
	// Digest changes with which runs these are. While it does not, only their output is replaced, so that no click on Stop is lost.
	Digest string
}

type startingRun struct {
	runs.Starting
	Number int
	Spent  time.Duration
}

func (p project) starting(only string) startingView {
	v := startingView{Only: only}
	var ids []string
	for i, s := range slices.DeleteFunc(runs.AllStarting(p.store), func(s runs.Starting) bool { return only != "" && s.ID != only }) {
		v.Runs, ids = append(v.Runs, startingRun{s, i, time.Since(s.Since).Round(time.Second)}), append(ids, s.ID)
	}
	v.Digest = digest(ids)
	return v
}

// Starting returns the panel for the init_script that continues or replaces the run.
func (v *runView) Starting() startingView { return v.project.starting(v.Name) }

func (s *Server) showStarting(w http.ResponseWriter, r *http.Request) error {
	v := s.project.starting(r.FormValue("only"))
	switch {
	case v.Digest != r.FormValue("seen"):
		return fragment(w, http.StatusOK, "starting", v)
	case len(v.Runs) == 0:
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	w.Header().Set("HX-Reswap", "none")
	return fragment(w, http.StatusOK, "starting-outputs", v)
}

func (s *Server) stopStarting(w http.ResponseWriter, r *http.Request) error {
	if err := runs.Stop(uncancelled(r), s.dir, r.PathValue("name"), runs.Now); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
