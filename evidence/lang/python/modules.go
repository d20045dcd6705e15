package python

import "gateloop/evidence/lang"

var modules = lang.Modules{}
