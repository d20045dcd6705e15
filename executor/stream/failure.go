package stream

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"gateloop/internal/text"
	"gateloop/trace"
)

// Kind sorts failures by what can be done about them.
type Kind int

const (
	// Other is any failure that has no kind of its own.
	Other Kind = iota
	// Auth means that the account cannot be used: no login, a bad key, no credit.
	Auth
	// RateLimit means that waiting will help.
	RateLimit
	// Stuck means that the CLI is repeating a request with no end in sight.
	Stuck
	// OverBudget means that the CLI stopped at the cost limit it was given.
	OverBudget
)

// Failure is trouble that the CLI itself reported. An agent's words are never one.
type Failure struct {
	Kind    Kind
	Message string
	// RetryAfter is the wait that the provider asked for, or zero.
	RetryAfter time.Duration
	// Repeats counts the failures of this kind that came right before.
	Repeats int
}

var patterns = sync.OnceValue(func() (p struct{ status, billing, auth, limit, wait, span *regexp.Regexp }) {
	p.status = regexp.MustCompile(`(?i)\b(?:status|code|http|error)\W{1,3}([45]\d\d)\b`)
	p.billing = regexp.MustCompile(`(?i)insufficient[ _](quota|balance|credits|funds)|credit balance|billing_error|quota exceeded\. check your plan`)
	p.auth = regexp.MustCompile(`(?i)ProviderAuthError|provider\.auth|unauthori[sz]ed|unauthenticated|authentication[ _](failed|required|error)|` +
		`(invalid|incorrect|missing|expired)[ _](x-)?api[ _-]?key|api key (is )?(not valid|missing|expired)|` +
		`missing environment variable|not logged in|(log|sign) in again|set an auth method`)
	p.limit = regexp.MustCompile(`(?i)rate[ _-]?limit|too many requests|usage limit|resource[ _]exhausted|quota exceeded|` +
		`(exceeded|exhausted) your (current quota|daily quota|capacity)`)
	p.wait = regexp.MustCompile(`(?i)(?:try again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+[, ]*)+)`)
	p.span = regexp.MustCompile(`([\d.]+) ?(ms|mil|[smhd])`)
	return p
})

// Classify makes a Failure of a CLI's own error message, with its HTTP status if that is known.
func Classify(status int, message string) *Failure {
	p := patterns()
	f := &Failure{Message: text.Clip(message, 16<<10)}
	if m := p.status.FindStringSubmatch(f.Message); status == 0 && m != nil {
		status, _ = strconv.Atoi(m[1])
	}
	switch {
	case status >= 500:
	case status == 401, status == 402, p.billing.MatchString(f.Message):
		f.Kind = Auth
	case status == 429, p.limit.MatchString(f.Message):
		f.Kind, f.RetryAfter = RateLimit, waitIn(f.Message)
	case status == 403, p.auth.MatchString(f.Message):
		f.Kind = Auth
	}
	return f
}

// waitIn reads a wait such as "try again in 1 hour 20 minutes" or "retry in 3.5s".
func waitIn(message string) time.Duration {
	m := patterns().wait.FindStringSubmatch(message)
	if m == nil {
		return 0
	}
	units := map[string]float64{"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
	var total float64
	for _, span := range patterns().span.FindAllStringSubmatch(strings.ToLower(m[1]), -1) {
		n, _ := strconv.ParseFloat(span[1], 64)
		total += n * units[span[2]]
	}
	return seconds(total)
}

// seconds turns a foreign number into a wait between none and a year.
func seconds(n float64) time.Duration {
	if n > 0 {
		return time.Duration(min(n, 365*86400) * float64(time.Second))
	}
	return 0
}

// fail reports f. With end Running, the CLI may still get past it.
func (d *Decoder) fail(end End, at time.Time, f *Failure) {
	if last := d.Failure; last != nil && last.Kind == f.Kind {
		f.Repeats = last.Repeats + 1
	}
	d.End, d.Failure = end, f
	d.warn(at, f.Message)
}

// warn reports an error that does not end the run.
func (d *Decoder) warn(at time.Time, message string) {
	d.config.OnEvent(trace.Event{Type: trace.Error, TS: at, Message: message})
}
