package golang

import "gateloop/evidence/lang"

var modules = lang.Modules{}
