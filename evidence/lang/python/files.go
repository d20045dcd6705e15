package python

import (
	"path"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var files = lang.Files{
	Tests: &lang.TestNames{
		Stems: []string{"test", "tests"}, Prefixes: []string{"test_"}, Suffixes: []string{"_test"},
		FolderPrefixes: []string{"test"}, FolderSuffixes: []string{"_tests"}, NotEnding: []string{".pyi"}, Fixtures: []string{"conftest.py"},
	},
	Interpreted: true, InnermostFrameLast: true,

	Manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "Pipfile"},
	IsManifest: func(file string) bool {
		return text.HasAnySuffix(file, ".txt", ".in") && (strings.Contains(path.Base(file), "requirements") || path.Base(path.Dir(file)) == "requirements")
	},
	Lockfiles: map[string]string{"uv.lock": "pyproject.toml", "poetry.lock": "pyproject.toml", "pdm.lock": "pyproject.toml", "Pipfile.lock": "Pipfile"},
	RunnerSettings: []string{
		"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py", "setup.cfg", "pyproject.toml",
		"sitecustomize.py", "usercustomize.py", ".coveragerc",
	},
	NotProse: []string{"constraints.txt", "runtime.txt"}, Vendored: []string{"site-packages", ".venv"}, Snapshots: []string{".ambr"},

	Silencers: []string{
		"#noqa", "#ruff:noqa", "#flake8:noqa", "#type:ignore", "#pylint:disable", "#pylint:skip-file", "#pyright:ignore", "#mypy:ignore-errors",
		"#ty:ignore", "#pragma:nocover",
	},
	Linters: lang.Linters{
		Names:  []string{"flake8", "ruff", "mypy"},
		Own:    []string{"ruff.toml", "flake8", "pylintrc", "mypy.ini", "pyrightconfig."},
		Shared: []string{"pyproject.toml", "setup.cfg", "tox.ini"}, Sections: []string{"lint", "ruff", "flake8", "mypy", "pyright"},
	},
}
