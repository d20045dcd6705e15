package trace

import (
	"os"
	"path/filepath"
)

// CacheDir returns Gateloop's folder in the user's cache folder. It creates nothing.
// All that is cached belongs below it, since confinement keeps agents and checks out of it.
func CacheDir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "gateloop"), nil
}
