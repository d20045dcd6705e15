package studio

import (
	"regexp"
	"testing"

	"gateloop/gates"
)

func TestNoRuleAdvisesAFlagOnAPage(t *testing.T) {
	bareFlag := regexp.MustCompile(`(^|\s)--[a-z]`)
	commands := regexp.MustCompile("`[^`]*`")
	for _, guard := range gates.Guards() {
		for _, rule := range guard.Rules {
			if advice := worded(rule.Fix); bareFlag.MatchString(commands.ReplaceAllString(advice, "")) {
				t.Errorf("%s says %q; give it a page's words in recordedAdvice", rule.ID, advice)
			}
		}
	}
}
