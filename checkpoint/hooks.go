package checkpoint

import "path/filepath"

// HooksDir returns the folder from which git takes the user's hooks. It is "" for a plain folder.
func (r *Repo) HooksDir() string {
	if custom := r.config.get("core.hookspath"); custom != "" {
		return expandPath(custom, r.Root)
	}
	if r.commonDir == "" {
		return ""
	}
	return filepath.Join(r.commonDir, "hooks")
}
