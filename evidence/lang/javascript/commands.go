package javascript

import (
	"strings"

	"gateloop/evidence/lang"
)

var commands = lang.Commands{
	Interpreters:   []string{"node", "tsx", "ts-node"},
	Launchers:      []string{"cross-env"},
	ProgramFolders: []string{"node_modules/.bin"},
	ProgramOf:      map[string]string{"typescript": "tsc"},
	ScriptFile:     "package.json",
	Scripts:        scriptsIn,
	Read:           readCommand,
	MayRun:         func(p *lang.Project, file string) bool { return moduleAt(p, file, 0).Status != lang.Missing },
}

func readCommand(program string, arguments []string) (run lang.Invocation, known bool) {
	switch program {
	case "npm", "pnpm", "yarn", "bun":
		return packageScript(program, arguments), true
	case "run-s", "run-p", "npm-run-all":
		return lang.Invocation{Scripts: arguments}, true
	case "npx":
		if len(arguments) > 0 && !strings.Contains(arguments[0], "@") {
			run.Program = arguments[0]
		}
		return run, true
	}
	return run, false
}

func packageScript(manager string, arguments []string) (run lang.Invocation) {
	var operands []string
	for i := 0; i < len(arguments) && arguments[i] != "--"; i++ {
		switch word := arguments[i]; {
		case word == "--if-present":
			return run
		case lang.WordSet("--filter -F -C --dir --cwd --prefix --workspace workspace").Has(word), word == "-w" && manager == "npm":
			run.Elsewhere = true
			i++
		case strings.HasPrefix(word, "-"):
			run.Elsewhere = run.Elsewhere || word != "-s" && word != "--silent"
		default:
			operands = append(operands, word)
		}
	}
	explicit := len(operands) > 0 && (operands[0] == "run" || operands[0] == "run-script")
	if explicit {
		operands = operands[1:]
	}
	if len(operands) == 0 || strings.ContainsAny(operands[0], "/.") || operands[0] == "env" {
		return run
	}
	name := operands[0]
	isBuiltIn := manager == "bun" || name != "test" && (manager == "npm" || managerCommands.Has(name))
	if isBuiltIn && !explicit {
		return run
	}
	hasColon, onlyScripts := strings.Contains(name, ":"), manager == "npm" || manager == "pnpm" && explicit
	run.Scripts, run.MayBeProgram = []string{name}, !onlyScripts && !hasColon
	run.Elsewhere = run.Elsewhere || manager == "yarn" && hasColon // Yarn finds these in any workspace.
	return run
}

const managerCommands lang.WordSet = `
add audit approve-builds bin cache ci config constraints create dedupe deploy dlx doctor env exec explain fetch global help i import info init
install licenses link list ln login logout ls node npm outdated pack patch patch-commit plugin policies prune publish rebuild recursive remove rm
root self-update set setup start store uninstall unlink unplug up update upgrade upgrade-interactive version view why workspaces`
