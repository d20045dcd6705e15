package pr

import (
	"encoding/json"
	"slices"
	"strconv"
)

var gitLab = forge{
	name: "gitlab", program: "glab", hostVariable: "GITLAB_HOST",
	list: func(r route) call {
		args := []string{"mr", "list", "--source-branch", r.branch, "--all", "--output", "json"}
		if r.fromFork() { // other forks may have a branch of the same name, and the list names no project
			args = append(args, "--author", "@me")
		}
		return call{args: slices.Concat(args, r.target.flag("--repo"))}
	},
	read: func(r route, output []byte) (all []request, err error) {
		var listed []struct {
			IID                int
			State, Description string
			URL                string `json:"web_url"`
			Base               string `json:"target_branch"`
			Source             int    `json:"source_project_id"`
			Target             int    `json:"target_project_id"`
		}
		err = json.Unmarshal(output, &listed)
		for _, q := range listed {
			if fromFork := q.Source != q.Target; fromFork == r.fromFork() {
				all = append(all, request{q.IID, q.URL, q.Description, q.Base, q.State == "opened", q.State == "merged"})
			}
		}
		return all, err
	},
	create: func(r route, title, body string, draft bool) call {
		args := []string{"mr", "create", "--source-branch", r.branch, "--target-branch", r.base, "--title", title, "--description", body, "--yes"}
		if draft {
			args = append(args, "--draft")
		}
		return call{args: slices.Concat(args, r.target.flag("--repo"), r.push.flag("--head"))}
	},
	update: func(r route, open request, body string) call {
		args := []string{"mr", "update", strconv.Itoa(open.number), "--description", body, "--yes"}
		if r.base != open.base {
			args = append(args, "--target-branch", r.base)
		}
		return call{args: slices.Concat(args, r.target.flag("--repo"))}
	},
}
