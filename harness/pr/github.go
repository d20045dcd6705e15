package pr

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

var gitHub = forge{
	name: "github", program: "gh", hostVariable: "GH_HOST",
	list: func(r route) call {
		const fields = "number,url,state,body,baseRefName,isCrossRepository,headRepositoryOwner"
		return call{args: append([]string{"pr", "list", "--head", r.branch, "--state", "all", "--json", fields}, r.target.flag("--repo")...)}
	},
	read: func(r route, output []byte) (all []request, err error) {
		var listed []struct {
			Number                        int
			URL, State, Body, BaseRefName string
			IsCrossRepository             bool
			HeadRepositoryOwner           struct{ Login string }
		}
		err = json.Unmarshal(output, &listed)
		for _, q := range listed { // any fork may have a branch of the same name
			if q.IsCrossRepository == r.fromFork() && (!r.fromFork() || strings.EqualFold(q.HeadRepositoryOwner.Login, r.push.owner())) {
				all = append(all, request{q.Number, q.URL, q.Body, q.BaseRefName, q.State == "OPEN", q.State == "MERGED"})
			}
		}
		return all, err
	},
	create: func(r route, title, body string, draft bool) call {
		head := r.branch
		if r.fromFork() {
			head = r.push.owner() + ":" + head
		}
		args := []string{"pr", "create", "--head", head, "--base", r.base, "--title", title, "--body-file", "-"}
		if draft {
			args = append(args, "--draft")
		}
		return call{slices.Concat(args, r.target.flag("--repo")), body}
	},
	update: func(r route, open request, body string) call {
		args := []string{"pr", "edit", strconv.Itoa(open.number), "--body-file", "-"}
		if r.base != open.base {
			args = append(args, "--base", r.base)
		}
		return call{slices.Concat(args, r.target.flag("--repo")), body}
	},
}
