# The probes of one file, as methods of one object.
def start(folder)
  @hits = IO.new(IO.sysopen("#{folder}/hits", File::WRONLY | File::APPEND), "a")
  @on = IO.open(IO.sysopen("#{folder}/on"), &:read).split(",").map(&:to_i)
  @counts = Hash.new(0)
  @written = {}
  self
end

def probe(n)
  if (count = @counts[n]) <= SAMPLES
    @counts[n] += 1
    files = count < SAMPLES ? caller_locations.map { |frame| frame.absolute_path.to_s }.uniq.grep_v(%r{/gems/|/lib/ruby/}) : []
    line = [n, *files].join("\t")
    @written[line] ||= @hits.syswrite("#{line}\n")
  end
  @on.include?(n)
end

def result(n, value)
  if probe(n)
    other = nil.equal?(value) ? 1 : alter(value, 4)
    other = stranger(value) if other.equal?(value) && !(Proc === value || Module === value)
    probe(n + 1) unless other.equal?(value)
    other
  elsif probe(n + 3) && ![nil, false, 0, "", [], {}].include?(value)
    (@first ||= value) == value ? value : @first
  else
    probe(n + 2) ? nil : value
  end
end

# Returns an object that passes for one of the value's class, and equals none.
def stranger(value)
  Object.new.tap { |other| %i[is_a? kind_of? instance_of?].each { |name| other.define_singleton_method(name) { |type| type === value } } }
end

# Returns another value of the same type, or else the same object.
def alter(value, depth)
  return value if depth.zero?

  inner = ->(item) { alter(item, depth - 1) }
  case value
  when true, false then !value
  when Numeric then value >= 0 ? 2 * value + 1 : 1 - value
  when String then +"gateloop"
  when Symbol then :gateloop
  when Array then value.map(&inner) << (value.empty? ? 1 : inner.call(value.first))
  when Hash then value.transform_values(&inner).merge(gateloop: 1)
  when Struct then value.dup.tap { |other| value.each_pair { |name, item| other[name] = inner.call(item) } }
  when Module, Proc, IO, nil then value
  else
    fields = value.instance_variables.to_h { |name| [name, inner.call(value.instance_variable_get(name))] }
    return value if fields.all? { |name, item| item.equal?(value.instance_variable_get(name)) }

    value.dup.tap { |other| fields.each { |name, item| other.instance_variable_set(name, item) } }
  end
rescue StandardError
  value
end

self
