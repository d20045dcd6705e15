package mcp

import (
	"io"
	"regexp"
	"strings"
	"testing"
)

func TestALineThatIsNoMessageIsAnswered(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	var answers strings.Builder
	passed, err := io.ReadAll(messages(strings.NewReader("\ufeff"+ping+" \r\n\njunk\n{\"id\":\n{\"id\":2}\n7\n"+ping), &answers))
	if err != nil || string(passed) != ping+"\n"+ping+"\n" {
		t.Errorf("passed on %q, %v", passed, err)
	}
	if codes := regexp.MustCompile(`-\d+`).FindAllString(answers.String(), -1); strings.Join(codes, " ") != "-32700 -32700 -32600 -32600" {
		t.Errorf("the answers are %s", &answers)
	}
}

func TestANullArgumentIsLeftOut(t *testing.T) {
	t.Parallel()
	found := call[retrieveAnswer](connect(t, project(t)), "retrieve", args{"task": "number", "repo": nil, "topK": nil, "changedFiles": nil})
	if len(found.Hits) != 1 {
		t.Errorf("found %+v", found)
	}
}
