package java

import "gateloop/evidence/lang"

var modules = lang.Modules{}
