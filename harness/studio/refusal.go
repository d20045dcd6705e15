package studio

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// labels has what the forms call each flag that they have a field for. The field has the flag's name.
var labels = map[string]string{
	"task": "Task", "id": "Name", "type": "Type", "executor": "Agent", "model": "Model", "exam": "Exam", "examiner": "Examiner",
	"max-loops": "Most loops", "max-tokens": "Most tokens", "max-cost": "Most dollars", "max-time": "Most seconds",
	"timeout": "Seconds for a call", "on-missing-state": "Without a state update",
}

// configKeys lists the flags that a refusal can name, and for which a page's user has only the config.
var configKeys = []string{"executor-command", "examiner-command", "examiner-model", "mock-script", "agent", "init-script", "holdout", "checkpoint"}

func quoted(field string) string { return "“" + labels[field] + "”" }

// remedies rewords the advice that a run's ending gives, for a page with the form that continues it.
var remedies = strings.NewReplacer(
	"raise --timeout if", "raise "+quoted("timeout")+" under More if",
	"use --on-missing-state continue", "set "+quoted("on-missing-state")+" under More",
)

// flagOrQuote matches a flag, or else foreign text, in which nothing is one of ours: a quotation, or the output below a colon.
var flagOrQuote = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s); see `gateloop [a-z ]+ --help`|`[^`]*`|\"[^\"]*\"|:\n.*|\\B--[a-z][a-z-]*")
})

// about says which field of its form an error is about, so that the page marks it.
func about(w http.ResponseWriter, field string, err error) error {
	w.Header().Set("Gateloop-Field", field)
	return err
}

// inWordsOf rewords a command's refusal for the form that was sent: a flag becomes the label of its field, or else its key in the config.
func inWordsOf(w http.ResponseWriter, r *http.Request, err error) error {
	var fields []string
	message := flagOrQuote().ReplaceAllStringFunc(err.Error(), func(match string) string {
		switch name, isFlag := strings.CutPrefix(match, "--"); {
		case strings.HasPrefix(match, "; see"):
			return ""
		case isFlag && labels[name] != "" && r.Form.Has(name):
			fields = append(fields, name)
			return quoted(name)
		case isFlag && slices.Contains(configKeys, name):
			return `"` + strings.ReplaceAll(name, "-", "_") + `" in gateloop.json`
		}
		return match
	})
	if len(fields) == 0 {
		return errors.New(message)
	}
	return about(w, fields[0], errors.New(message))
}
