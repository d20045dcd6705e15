package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/paths"
	"gateloop/evidence/rank"
)

// retrievalTask is a line of SWE-bench, with the files that its fix changed.
type retrievalTask struct {
	Repo string        `json:"repo"`
	Base checkpoint.ID `json:"base_commit"`
	Text string        `json:"problem_statement"`
	Gold []string      `json:"gold_files"`

	fromCommit bool
	hits       []rank.Hit
}

// candidates is how many hits are kept for each task, for fitted weights to put in another order.
const candidates = 200

func benchRetrieve(b *bench) {
	fixes := b.String("fixes", "", "also take as tasks the subjects of the latest fix commits of these `OWNER/NAME,...`")
	count := b.count("count", 100, "fix commits to take from each")
	fit := b.Bool("fit", false, "also fit the weights, on all the tasks and with each repository left out in turn")
	if b.start(); b.NArg() == 1 && *fixes == "" {
		check(errors.New("give the folder of clones, and a file of tasks or -fixes"))
	}
	issues := map[string][]*retrievalTask{}
	for _, name := range b.Args()[1:] {
		for _, t := range jsonLines[*retrievalTask](name) {
			issues[t.Repo] = append(issues[t.Repo], t)
		}
	}
	var all []*retrievalTask
	for _, name := range append(slices.Sorted(maps.Keys(issues)), strings.Fields(strings.ReplaceAll(*fixes, ",", " "))...) {
		repo, tasks := must(checkpoint.Open(b.ctx, filepath.Join(b.Arg(0), strings.Replace(name, "/", "+", 1)))), issues[name]
		if delete(issues, name); tasks == nil {
			tasks = b.fixCommits(repo, name, *count)
		}
		b.rankTasks(repo, tasks)
		check(repo.Close())
		all = append(all, tasks...)
	}
	shipped := shippedWeights()
	printAccuracy("As shipped", all, func(string) weights { return shipped })
	if *fit {
		printAccuracy("Fitted with the repository left out", all, func(repo string) weights {
			return fitWeights(slices.DeleteFunc(slices.Clone(all), func(t *retrievalTask) bool { return t.Repo == repo }))
		})
		fmt.Printf("\n%-28s %8s %8s\n", "Weights", "shipped", "fitted")
		for signal, weight := range fitWeights(all) {
			fmt.Printf("%-28s %8.2f %8.2f\n", rank.Signal(signal), shipped[signal], weight)
		}
	}
}

// fixCommits makes tasks of the latest commits that say "fix" and change one or two source files that were there before.
func (b *bench) fixCommits(repo *checkpoint.Repo, name string, count int) (tasks []*retrievalTask) {
	isFix, isChore := regexp.MustCompile(`(?i)\bfix`), regexp.MustCompile(`(?i)typo|lint|clippy|\bdocs?\b|comment`)
	for c := range b.history(repo, 30*count, func(c checkpoint.Commit) bool { return isFix.MatchString(c.Subject) && !isChore.MatchString(c.Subject) }) {
		sources := slices.DeleteFunc(c.Paths, func(p string) bool { return !paths.IsSource(p) })
		if len(sources) > 2 {
			continue
		}
		t := &retrievalTask{Repo: name, Base: c.parent.Commit, Text: c.Subject, fromCommit: true}
		if t.Gold = slices.DeleteFunc(sources, func(p string) bool { _, err := repo.ReadFile(b.ctx, t.Base, p); return err != nil }); len(t.Gold) > 0 {
			tasks = append(tasks, t)
		}
		if len(tasks) == count {
			break
		}
	}
	return tasks
}

// rankTasks searches each task's base commit, with the history cut there. The oldest go first, so that little is indexed twice.
func (b *bench) rankTasks(repo *checkpoint.Repo, tasks []*retrievalTask) {
	made := map[checkpoint.ID]int64{}
	for _, t := range tasks {
		for _, base := range must(repo.Commits(b.ctx, []checkpoint.ID{t.Base})) {
			made[t.Base] = base.Time.Unix()
		}
	}
	slices.SortStableFunc(tasks, func(a, b *retrievalTask) int { return cmp.Compare(made[a.Base], made[b.Base]) })
	for _, t := range tasks {
		t.hits = must(must(rank.Open(b.ctx, repo, t.Base, t.Base)).Search(b.ctx, t.Text, rank.Options{Limit: candidates})).Hits
	}
}

// printAccuracy prints, for each repository and each kind of task, how often a changed file is among the first hits.
func printAccuracy(title string, tasks []*retrievalTask, weightsFor func(repo string) weights) {
	var rows []string
	places := map[string][]int{}
	byRepo := map[string]weights{}
	for _, t := range tasks {
		if _, ok := byRepo[t.Repo]; !ok {
			byRepo[t.Repo], rows = weightsFor(t.Repo), append(rows, t.Repo)
		}
		kind := "all issues"
		if t.fromCommit {
			kind = "all fix commits"
		}
		place := t.place(byRepo[t.Repo])
		places[t.Repo], places[kind] = append(places[t.Repo], place), append(places[kind], place)
	}
	fmt.Printf("\n%-36s %6s %7s %7s %7s\n", title, "tasks", "first", "top 5", "top 10")
	for _, row := range append(rows, "all issues", "all fix commits") {
		if len(places[row]) == 0 {
			continue
		}
		fmt.Printf("%-36s %6d", row, len(places[row]))
		for _, top := range []int{1, 5, 10} {
			within := slices.DeleteFunc(slices.Clone(places[row]), func(place int) bool { return place > top })
			fmt.Printf(" %6.1f%%", 100*float64(len(within))/float64(len(places[row])))
		}
		fmt.Println()
	}
}

// place returns the rank, from 1, of the best changed file under w.
func (t *retrievalTask) place(w weights) int {
	order := slices.SortedStableFunc(slices.Values(t.hits), func(a, b rank.Hit) int { return cmp.Compare(w.score(&b), w.score(&a)) })
	if i := slices.IndexFunc(order, t.isGold); i >= 0 {
		return i + 1
	}
	return candidates + 1
}

func (t *retrievalTask) isGold(h rank.Hit) bool { return slices.Contains(t.Gold, h.Path) }
