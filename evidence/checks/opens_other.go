//go:build !linux

package checks

import "errors"

func watchOpens([]string) (stop func() []string, err error) { return nil, errors.ErrUnsupported }
