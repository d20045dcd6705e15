declare const Sortable: typeof import("sortablejs");
