package studio

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestARefusalNamesFieldsAndLeavesForeignText(t *testing.T) {
	form := &http.Request{Form: url.Values{"model": {""}, "timeout": {""}, "executor": {""}}}
	for _, c := range []struct{ said, want, field string }{
		{"choose one with --executor, or give --executor-command", `choose one with “Agent”, or give "executor_command" in gateloop.json`, "executor"},
		{"invalid value \"1e3\" for --timeout; see `gateloop resume --help`", `invalid value "1e3" for “Seconds for a call”`, "timeout"},
		{"`pytest --timeout 5` and \"x --model y\" are missing", "", ""},
		{"init_script failed with exit code 1:\nunknown flag --model\nand --timeout", "", ""},
	} {
		w := httptest.NewRecorder()
		if c.want == "" {
			c.want = c.said
		}
		if got := inWordsOf(w, form, errors.New(c.said)); got.Error() != c.want || w.Header().Get("Gateloop-Field") != c.field {
			t.Errorf("got %q about %q, want %q", got, w.Header().Get("Gateloop-Field"), c.want)
		}
	}
}
