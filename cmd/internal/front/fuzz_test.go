package front

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func FuzzFlagsFirst(f *testing.F) {
	f.Add("run,task,--for,a,b,--json,.,--id,x,--,--json")
	app := &cli.App{Commands: []*cli.Command{{Name: "run", Flags: []cli.Flag{
		&cli.BoolFlag{Name: "json"}, &cli.StringFlag{Name: "id"}, GreedyFlag{&cli.StringSliceFlag{Name: "for"}},
	}}}}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split("gateloop,"+line, ",")
		got := flagsFirst(app, slices.Clone(args))
		if !slices.Contains(got, "--") {
			return // nothing was moved, or a flag lacks its value
		}
		for _, arg := range args {
			if last := args[len(args)-1]; !slices.Contains(got, arg) && !IsFlag(last) {
				t.Errorf("%q is lost from %q", arg, got)
			}
		}
	})
}
