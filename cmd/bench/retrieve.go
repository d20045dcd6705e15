package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/paths"
	"gateloop/evidence/rank"
	"gateloop/executor/proc"
)

func init() {
	benchmarks["retrieve"] = benchmark{
		args:    "CLONES [TASKS.jsonl]",
		summary: "how often a file that a fix changed is among the first hits; CLONES holds a clone named OWNER+NAME for each repository",
		setup: func(flags *flag.FlagSet) action {
			fixes := flags.String("fixes", "", "also take as tasks the subjects of the latest fix commits of these `OWNER/NAME,...`")
			count := flags.Int("count", 100, "fix commits to take from each")
			fit := flags.Bool("fit", false, "also fit the weights, on all the tasks and with each repository left out in turn")
			return func(ctx context.Context, _ workspace, args []string) error {
				if len(args) < 1 || len(args) > 2 || len(args) == 1 && *fixes == "" {
					return errors.New("give the folder of clones, and a file of tasks or -fixes")
				}
				return benchRetrieve(ctx, args[0], args[1:], strings.FieldsFunc(*fixes, func(r rune) bool { return r == ',' }), *count, *fit)
			}
		},
	}
}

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

func benchRetrieve(ctx context.Context, clones string, taskFiles, fixRepos []string, count int, fit bool) error {
	byRepo := map[string][]*retrievalTask{}
	for _, name := range taskFiles {
		if err := readTasks(name, byRepo); err != nil {
			return err
		}
	}
	var all []*retrievalTask
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(byRepo)), fixRepos) {
		repo, err := checkpoint.Open(ctx, filepath.Join(clones, strings.Replace(name, "/", "+", 1)))
		if err != nil {
			return err
		}
		tasks := byRepo[name]
		if delete(byRepo, name); tasks == nil {
			tasks, err = fixCommits(ctx, repo, name, count)
		}
		if err == nil {
			err = rankTasks(ctx, repo, tasks)
		}
		if err := errors.Join(err, repo.Close()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, tasks...)
	}
	shipped := shippedWeights()
	printAccuracy("As shipped", all, func(string) weights { return shipped })
	if fit {
		printAccuracy("Fitted with the repository left out", all, func(repo string) weights {
			return fitWeights(slices.DeleteFunc(slices.Clone(all), func(t *retrievalTask) bool { return t.Repo == repo }))
		})
		fmt.Printf("\n%-28s %8s %8s\n", "Weights", "shipped", "fitted")
		for signal, weight := range fitWeights(all) {
			fmt.Printf("%-28s %8.2f %8.2f\n", rank.Signal(signal), shipped[signal], weight)
		}
	}
	return nil
}

func readTasks(name string, byRepo map[string][]*retrievalTask) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	for lines := json.NewDecoder(f); lines.More(); {
		t := new(retrievalTask)
		if err := lines.Decode(t); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		byRepo[t.Repo] = append(byRepo[t.Repo], t)
	}
	return nil
}

// fixCommits makes tasks of the latest commits that say "fix" and change one or two source files that were there before.
func fixCommits(ctx context.Context, repo *checkpoint.Repo, name string, count int) (tasks []*retrievalTask, err error) {
	ids, err := repo.Ancestors(ctx, repo.Head, 30*count)
	if err != nil {
		return nil, err
	}
	commits, err := repo.Commits(ctx, ids)
	if err != nil {
		return nil, err
	}
	isFix, isChore := regexp.MustCompile(`(?i)\bfix`), regexp.MustCompile(`(?i)typo|lint|clippy|\bdocs?\b|comment`)
	for _, c := range commits {
		sources := slices.DeleteFunc(c.Paths, func(p string) bool { return !paths.IsSource(p) })
		if len(tasks) == count || !isFix.MatchString(c.Subject) || isChore.MatchString(c.Subject) || len(sources) == 0 || len(sources) > 2 {
			continue
		}
		parent, err := proc.Output(ctx, proc.Spec{Dir: repo.Root, Argv: []string{"git", "rev-parse", string(c.ID) + "^"}})
		if err != nil {
			return nil, err
		}
		t := &retrievalTask{Repo: name, Base: checkpoint.ID(strings.TrimSpace(string(parent))), Text: c.Subject, fromCommit: true}
		t.Gold = slices.DeleteFunc(sources, func(p string) bool { _, err := repo.ReadFile(ctx, t.Base, p); return err != nil })
		if len(t.Gold) > 0 {
			tasks = append(tasks, t)
		}
	}
	return tasks, nil
}

// rankTasks searches each task's base commit, with the history cut there. The oldest go first, so that little is indexed twice.
func rankTasks(ctx context.Context, repo *checkpoint.Repo, tasks []*retrievalTask) error {
	made := map[checkpoint.ID]int64{}
	for _, t := range tasks {
		base, err := repo.Commits(ctx, []checkpoint.ID{t.Base})
		if err != nil || len(base) == 0 {
			return errors.Join(fmt.Errorf("the clone lacks commit %s", t.Base), err)
		}
		made[t.Base] = base[0].Time.Unix()
	}
	slices.SortStableFunc(tasks, func(a, b *retrievalTask) int { return cmp.Compare(made[a.Base], made[b.Base]) })
	for _, t := range tasks {
		r, err := rank.Open(ctx, repo, t.Base, t.Base)
		if err != nil {
			return err
		}
		result, err := r.Search(ctx, t.Text, rank.Options{Limit: candidates})
		if err != nil {
			return err
		}
		t.hits = result.Hits
	}
	return nil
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
