package trace

import "testing"

func FuzzTaskID(f *testing.F) {
	for _, seed := range []string{"", "../a", "-x", "修复 ﬁ\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, task string) {
		if err := CheckID(TaskID(task)); err != nil {
			t.Error(err)
		}
	})
}
