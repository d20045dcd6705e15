package pyreq

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var clauses = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([<>=!~^]*)\s*([^\s,<>=!~^]+)`) })

// release returns the numbers that a version starts with, and whether they are all of it.
func release(version string) (numbers []int, plain bool) {
	for part := range strings.SplitSeq(version, ".") {
		digits := part[:len(part)-len(strings.TrimLeft(part, "0123456789"))]
		n, err := strconv.Atoi(digits)
		if err != nil {
			return numbers, false
		}
		if numbers = append(numbers, n); digits != part {
			return numbers, false
		}
	}
	return numbers, true
}

// raised returns the first version in which the number at place i is higher.
func raised(numbers []int, i int) string {
	var version string
	for _, n := range numbers[:i] {
		version += strconv.Itoa(n) + "."
	}
	return version + strconv.Itoa(numbers[i]+1)
}

// poetryRanges spells a constraint of Poetry's, of which pip's are a part, as ranges for pip.
func poetryRanges(constraint string) (ranges []string) {
	for alternative := range strings.FieldsFuncSeq(constraint, func(r rune) bool { return r == '|' }) {
		var parts []string
		for _, clause := range clauses().FindAllStringSubmatch(alternative, -1) {
			operator, version := clause[1], strings.TrimPrefix(clause[2], "v")
			if stem, wild := strings.CutSuffix(version, ".x"); wild {
				version = stem + ".*"
			}
			switch numbers, _ := release(version); {
			case version == "*":
			case operator == "^" && len(numbers) > 0:
				first := slices.IndexFunc(numbers[:min(len(numbers), 3)], func(n int) bool { return n > 0 })
				if first < 0 {
					first = min(len(numbers), 3) - 1
				}
				parts = append(parts, ">="+version, "<"+raised(numbers, first))
			case operator == "~" && len(numbers) > 0:
				parts = append(parts, ">="+version, "<"+raised(numbers, min(len(numbers)-1, 1)))
			case operator == "" || operator == "=":
				parts = append(parts, "=="+version)
			default:
				parts = append(parts, operator+version)
			}
		}
		if len(parts) == 0 {
			return nil
		}
		ranges = append(ranges, strings.Join(parts, ","))
	}
	return ranges
}

// pythonMarker returns the marker for the Pythons that a constraint of Poetry's allows.
func pythonMarker(constraint string) string {
	var alternatives []string
	for _, allowed := range poetryRanges(constraint) {
		var tests []string
		for _, clause := range clauses().FindAllStringSubmatch(allowed, -1) {
			variable := "python_version"
			if numbers, _ := release(clause[2]); len(numbers) > 2 {
				variable = "python_full_version"
			}
			tests = append(tests, fmt.Sprintf("%s %s %q", variable, clause[1], clause[2]))
		}
		alternatives = append(alternatives, strings.Join(tests, " and "))
	}
	return strings.Join(alternatives, " or ")
}

// At returns r with only the range that version lies in. It reports false, and returns r, if there is surely none.
// Only release numbers are compared: what hangs on a suffix, such as "rc1", is left for pip.
func (r Requirement) At(version string) (Requirement, bool) {
	for _, allowed := range r.Ranges {
		if !slices.ContainsFunc(clauses().FindAllStringSubmatch(allowed, -1), func(c []string) bool { return excludes(c[1], c[2], version) }) {
			r.Ranges = []string{allowed}
			return r, true
		}
	}
	return r, len(r.Ranges) == 0
}

func excludes(operator, bound, version string) bool {
	bound, wild := strings.CutSuffix(bound, ".*")
	want, plainBound := release(bound)
	have, plain := release(version)
	if len(want) == 0 || len(have) == 0 || strings.Contains(bound+version, "!") {
		return false
	}
	compare := func(places int) int {
		padded := func(numbers []int) []int { return slices.Concat(numbers, make([]int, places))[:places] }
		return slices.Compare(padded(have), padded(want))
	}
	order := compare(max(len(have), len(want)))
	if wild {
		order = compare(len(want))
	} else if order == 0 && (!plain || !plainBound) {
		return false
	}
	switch operator {
	case "==", "===":
		return order != 0
	case "!=":
		return order == 0
	case "~=":
		return order < 0 || compare(len(want)-1) != 0
	case "<":
		return order >= 0
	case "<=":
		return order > 0
	case ">":
		return order <= 0
	case ">=":
		return order < 0
	}
	return false
}
