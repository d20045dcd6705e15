package javascript

import "gateloop/evidence/lang"

var modules = lang.Modules{}
