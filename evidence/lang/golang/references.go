package golang

import "gateloop/evidence/lang"

var references = lang.References{}
