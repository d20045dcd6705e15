package evidence_test

import (
	"testing"

	"gateloop/evidence"
	"gateloop/evidence/checks"
)

func TestTasksAboutFailingTests(t *testing.T) {
	db := checks.Test{Name: "Store::test_db[pg]", File: "tests/test_store.py"}
	titled := checks.Test{Name: "cart > adds", File: "test/cart.test.js"}
	inline := checks.Test{Name: "tests::reads_rows", File: "src/lib.rs"}
	for _, c := range []struct {
		task string
		test checks.Test
		want bool
	}{
		{"Fix the failing tests", db, true},
		{"make the test suite pass", db, true},
		{"Get CI green again", db, true},
		{"The integration tests are failing since the upgrade", db, true},
		{"Add a cache.\n\nAlso, two specs still fail; see to them.", db, true},
		{"fix the tests", db, true},
		{"test_db hangs on to its connection", db, true},
		{"See tests/test_store.py", db, true},
		{"look at test_store", db, true},
		{`"adds" is wrong`, titled, true},
		{"reads_rows is wrong", inline, true},
		{"", db, false},
		{"Refactor add to name its second argument first", db, false},
		{"Add mul, with tests. Make sure the tests pass.", db, false},
		{"Fix the rounding; add a failing test first", db, false},
		{"Fix login failing for empty names, and add tests", db, false},
		{"Store orders in the db", db, false},
		{"Add test_db_pool", db, false},
		{"A button that adds an item to the cart", titled, false},
		{"Add mul to src/lib.rs, with tests", inline, false},
	} {
		if why := (evidence.Task{Text: c.task}).AsksFor(c.test); (why != "") != c.want {
			t.Errorf("%q, of %s: got %q", c.task, c.test.Name, why)
		}
	}
}
