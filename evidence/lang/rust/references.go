package rust

import "gateloop/evidence/lang"

var references = lang.References{}
