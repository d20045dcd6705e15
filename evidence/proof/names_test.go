package proof

import "testing"

func TestNameThatNullOrABuiltInValueLacksIsNoMissingName(t *testing.T) {
	for message, want := range map[string]string{
		"AttributeError: 'Cart' object has no attribute 'total'":     "total",
		"AttributeError: module 'shop' has no attribute 'total'":     "total",
		"AttributeError: 'NoneType' object has no attribute 'total'": "",
		"AttributeError: 'list' object has no attribute 'items'":     "",
		"NoMethodError: undefined method `total' for #<Cart:0x01>":   "total",
		"NoMethodError: undefined method `total' for nil:NilClass":   "",
		"NoMethodError: undefined method 'total' for nil":            "",
	} {
		if got := MissingNameIn(message); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}
