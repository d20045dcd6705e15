package studio

import (
	"cmp"
	"net/http"

	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness/config"
)

// configured is the value of the choice for the config's agent, which may be a command.
const configured = "config"

// agentChoices are the agents that a form offers.
type agentChoices struct {
	// Config names the config's, if it has one.
	Config    string
	Installed []string
}

func agentsOf(cfg config.Config) agentChoices {
	o := cfg.ExecutorOptions()
	c := agentChoices{Config: o.Name, Installed: executor.OnPath(nil)}
	if argv, _ := proc.Split(o.Command); len(argv) > 0 { // its arguments may hold a secret
		c.Config = cmp.Or(o.Name, "the command "+clip(argv[0], 40))
	} else if o.MockScript != "" {
		c.Config = "mock"
	}
	return c
}

// agentFlags returns the flags for the agent that a form chose, for a run that has another.
func agentFlags(r *http.Request, cfg config.Config) []string {
	if r.FormValue("executor") != configured {
		return flags(r, "executor", "model")
	}
	o := cfg.ExecutorOptions()
	if o.MockScript != "" {
		o.Name = "mock"
	}
	var args []string
	for _, flag := range [][2]string{{"executor", o.Name}, {"executor-command", o.Command}, {"agent", o.Agent}, {"model", o.Model}} {
		if flag[1] != "" {
			args = append(args, "--"+flag[0]+"="+flag[1])
		}
	}
	return append(args, flags(r, "model")...)
}
