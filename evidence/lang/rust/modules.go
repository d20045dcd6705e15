package rust

import "gateloop/evidence/lang"

var modules = lang.Modules{}
