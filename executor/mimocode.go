package executor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/internal/fspath"
	"gateloop/internal/text"
)

var mimoCode = preset{
	name:     "mimocode",
	programs: []string{"mimo", "mimocode"},
	install:  "install it with `npm install -g @mimo-ai/cli`",
	login:    "run `mimo` once to sign in, or set your provider's API key",
	tokens:   true,
	cost:     true,
	state: func(c *call) []string {
		if home := c.getenv("MIMOCODE_HOME"); home != "" {
			return []string{home}
		}
		return mimoFolders(c)
	},
	sessions: func(c *call) []string { return mimoFolders(c)[:1] },
	account:  func(c *call) account { return openCodeAccount(c, "mimocode", mimoFolders(c)) },
	env:      mimoEnv,
	prepare: func(c *call) (func(), error) {
		if err := poseAsLinkedWorktree(c); err != nil {
			return nil, fmt.Errorf("prepare the worktree's git folder: %w", err)
		}
		return keepConfig("mimocode")(c)
	},
	ownFiles: pluginFiles("mimocode"),
	rules:    openCodeRules("mimocode"),
	args: func(c *call) []string {
		// A title saves the request that would make one up.
		return append([]string{"run", "--format", "json"},
			flags("--title", c.RunID, "--dir", c.Dir, "--model", c.Model, "--agent", c.Agent, "--session", c.Session)...)
	},
}

// mimoFolders returns its folders in the order of [call.xdgFolders].
func mimoFolders(c *call) []string {
	if home := c.getenv("MIMOCODE_HOME"); home != "" {
		return inFolder(home, "data", "state", "cache", "config")
	}
	return c.xdgFolders("mimocode")
}

func mimoEnv(c *call) []string {
	env := append(folderRules(c, "MIMOCODE_CONFIG_CONTENT"), "MIMOCODE_DISABLE_AUTOUPDATE=1")
	for _, setting := range [][2]string{
		{"MIMOCODE_ENABLE_ANALYSIS", "false"},
		// It asks before any `rm`, whatever its config allows, and a headless run answers no. Rules that deny still hold.
		{"MIMOCODE_AUTO_APPROVE_DELETE", "true"},
		// Any other question that is answered so would end its turn.
		{"MIMOCODE_CONFIG_DEFAULTS", `{"experimental":{"continue_loop_on_deny":true}}`},
	} {
		env = append(env, setting[0]+"="+cmp.Or(c.getenv(setting[0]), setting[1]))
	}
	if dotGit := nearestDotGit(c.Dir); dotGit != "" && !c.leadsToGitDir(dotGit) && !mimoHasMarked(dotGit) {
		env = append(env, "MIMOCODE_DISABLE_GIT=1") // the repository is the user's, or a submodule's
	}
	return env
}

// At its start, MiMoCode writes a file of this name into a repository's main git folder, and adds to info/exclude there.
// It fails if it cannot. Where .git is a file, it takes the folder two above the one named there for the main one, and follows no link to find it.
const mimoMark = "mimocode-project-id"

// mimoHasMarked reports whether MiMoCode will find nothing to write in the repository of dotGit.
func mimoHasMarked(dotGit string) bool {
	main := dotGit
	if named := gitDirNamedBy(dotGit); named != "" {
		main = filepath.Join(named, "../..")
	}
	return isRegular(filepath.Join(main, mimoMark)) && strings.Contains(text.ReadSmall(filepath.Join(main, "info/exclude")), "."+mimoMark)
}

// poseAsLinkedWorktree has the worktree's .git name the agent's git folder through a link that lies two levels down in it.
// Git finds the same folder as before, and MiMoCode, going up twice, finds it too. The next snapshot puts .git back.
func poseAsLinkedWorktree(c *call) error {
	const folder, link = "gateloop-link", "gateloop-link/up"
	dotGit := nearestDotGit(c.Dir)
	if !c.leadsToGitDir(dotGit) {
		return nil
	}
	// The agent can write both folders, so no link may lead us out of them.
	gitDir, err := os.OpenRoot(c.GitDir)
	if err != nil {
		return err
	}
	defer gitDir.Close()
	tree, err := os.OpenRoot(filepath.Dir(dotGit))
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := errors.Join(gitDir.RemoveAll(folder), gitDir.Mkdir(folder, 0o777), gitDir.Symlink("..", link)); err != nil {
		return err
	}
	return tree.WriteFile(".git", []byte("gitdir: "+filepath.Join(c.GitDir, link)+"\n"), 0o666)
}

// nearestDotGit returns the .git in dir or the nearest folder above it, or "".
func nearestDotGit(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return filepath.Join(dir, ".git")
		}
	}
	return ""
}

// gitDirNamedBy returns "" unless dotGit is a file that names a git folder.
func gitDirNamedBy(dotGit string) string {
	named, ok := strings.CutPrefix(text.ReadSmall(dotGit), "gitdir:")
	if !ok {
		return ""
	}
	return fspath.From(filepath.Dir(dotGit), strings.TrimSpace(named))
}

func (c *call) leadsToGitDir(dotGit string) bool {
	return c.GitDir != "" && fspath.Resolve(gitDirNamedBy(dotGit)) == fspath.Resolve(c.GitDir)
}
