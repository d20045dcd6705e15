// Package python is what Gateloop knows of Python.
package python

import "gateloop/evidence/lang"

// Language is Python.
var Language = &lang.Language{
	Name: "python", Extensions: []string{".py", ".pyi"},
	Environment: `VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYTHONHOME PYTHONUSERBASE PYTEST_ADDOPTS REQUESTS_CA_BUNDLE PIP_CONFIG_FILE PIP_INDEX_URL
		UV_PROJECT_ENVIRONMENT UV_PYTHON UV_PYTHON_INSTALL_DIR UV_DEFAULT_INDEX POETRY_CACHE_DIR POETRY_VIRTUALENVS_PATH WORKON_HOME`,
	Syntax: syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Runners: runners,
	Dependencies: packageTools, Probes: probes, Linters: linters,
}
