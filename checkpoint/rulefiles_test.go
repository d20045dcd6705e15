package checkpoint

import (
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestRulesThatWouldKeepGitBusyAreLeftOut(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{".gitignore": "*.log\n", ".gitattributes": "* text=auto\n"})
	sh(t, dir, "mkdir long; seq -f 'x%g' 9000 >long/.gitignore")
	gittest.Commit(t, dir, "Add a long list", nil)
	r := start(t, dir)
	r.agent(`mkdir many deep huge; seq -f '**/*%g*' 9000 >.gitignore; seq -f '*%g -text' 9000 >many/.gitattributes
		echo '**/a/**/a/**/a/**/a/**/b' >deep/.gitignore; echo more >>long/.gitignore; printf '1\r\n' >many/1; touch x.log long/x7 long/more
		` + sparse + "sparse huge/.gitattributes 6")
	equal(t, "changes", r.changed(), "modified long/.gitignore, added many/1")
	equal(t, "left out", summarize(r.LeftOut()), map[string]string{
		".gitignore*": reasonRules, "many/.gitattributes": reasonRules, "deep/.gitignore": reasonRules, "huge/.gitattributes": reasonRules,
	})
	equal(t, "by the earlier attributes", lookup(must(r.repo.Files(t.Context(), r.tree())), "many/1").Blob, r.repo.hashObject("blob", []byte("1\n")))
}
