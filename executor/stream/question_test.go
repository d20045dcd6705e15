package stream

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAQuestionIsNeverLost(t *testing.T) {
	const prompt = "Fix the bug.\nNEEDS HUMAN: a line of a packed file\nEnd with a line that starts with `NEEDS HUMAN:` and goes on with your question.\n"
	const ask = "NEEDS HUMAN: which one?"
	event := func(format, text string) string {
		quoted, _ := json.Marshal(text)
		return strings.Replace(format, "TEXT", string(quoted), 1) + "\n"
	}
	const (
		says   = `{"type":"assistant","session_id":"s","message":{"content":[{"type":"text","text":TEXT}]}}`
		result = `{"type":"result","is_error":false,"result":TEXT}`
		tool   = `{"type":"item.completed","item":{"type":"command_execution","aggregated_output":TEXT}}`
		piece  = `{"type":"message","role":"assistant","content":TEXT}`
	)
	for name, c := range map[string]struct{ output, want string }{
		"Markdown":              {"I tried.\n\n**NEEDS HUMAN:** which one?\nA or B?", "which one?\nA or B?"},
		"colours and CRLF":      {"\x1b[1;31mNEEDS HUMAN\x1b[0m: which one?\r\n", "which one?"},
		"after a spinner":       {"working\r\x1b[K⚠️ " + ask, "which one?"},
		"no question":           {"NEEDS HUMAN:\n", "(it gave no question)"},
		"megabytes of lines":    {ask + strings.Repeat("\n", maxQuestion) + strings.Repeat(strings.Repeat("x", 999)+"\n", 3000), "which one?"},
		"an endless line":       {ask + strings.Repeat(" ", maxLine+1<<17), "which one?"},
		"a later message":       {event(says, ask) + event(says, "Done.") + event(result, "Done."), "which one?"},
		"a repeating result":    {event(says, ask) + event(result, ask), "which one?"},
		"the result alone":      {event(says, "Done.") + event(result, ask), "which one?"},
		"a wrapper's own line":  {event(result, "Done.") + ask, "which one?"},
		"fragments":             {`{"type":"init","session_id":"s"}` + "\n" + event(piece, "NEEDS HU") + event(piece, "MAN: which one?"), "which one?"},
		"after an echo":         {prompt + ask, "which one?"},
		"an echo":               {prompt, ""},
		"an echo in a message":  {event(says, prompt), ""},
		"an echo wrapped anew":  {"End with a line that starts with\n`NEEDS HUMAN:` and goes on\nwith your question.", ""},
		"a mention":             {"I had no use for NEEDS HUMAN: all is clear.", ""},
		"what its tool printed": {event(tool, "\n"+ask), ""},
	} {
		if d, _ := decode(prompt, c.output, 1<<16); d.Question() != c.want {
			t.Errorf("%s: the question is %.80q, want %q", name, d.Question(), c.want)
		}
	}
}
