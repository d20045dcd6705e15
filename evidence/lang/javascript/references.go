package javascript

import "gateloop/evidence/lang"

var references = lang.References{}
