# Reports the results of RSpec and Minitest to Gateloop, in a file of their own.
# It is loaded before Bundler, so it requires no gem until the tests have run.
module GateloopReport
  HERE = File.dirname(File.expand_path(__FILE__))
  NESTED = "GATELOOP_REPORTING" # set while a runner reports, so that runners which its tests start do not
  TEST_FILE = %r{(?:_test|_spec|/test_(?!helper)[^/]*|/spec_(?!helper)[^/]*)(?:\.rb)?\z}.freeze

  # One run of a runner.
  class Report
    attr_reader :may_stop

    def initialize
      @pid = Process.pid
      @text = String.new
      @file = File.open(File.join(HERE, "out", "#{@pid}-#{Random.urandom(4).unpack1("H*")}.events"), "wb")
      @file.sync = true
      @open = File.method(:open) # a test may leave a fake file system in place
      only = File.join(HERE, "only.json")
      @only = File.read(only, encoding: "UTF-8").gsub(/\\u(\h{4})/) { [$1.hex].pack("U") } if File.exist?(only)
      left_out = File.join(HERE, "left-out")
      @left_out = File.exist?(left_out) ? File.read(left_out, encoding: "UTF-8").split("\n").to_h { |line| [line, true] } : {}
      @may_stop = File.exist?(File.join(HERE, "stop-at-failure"))
      ENV[NESTED] = "1"
    end

    # The block gives the test's name.
    def leaves_out?(file)
      @left_out.any? && @left_out["#{GateloopReport.utf8(File.expand_path(file.to_s))}\t#{yield}"]
    end

    def wants?(file)
      !@only || @only.include?(quote(File.expand_path(file.to_s)))
    end

    def test(file, line, name, status, message = "")
      message = "#{message[0, 1000]}\n...\n#{message[-3000..-1]}" if message.size > 4000
      write(%({"file":#{quote(File.expand_path(file.to_s))},"line":#{line.to_i},"name":#{quote(name)},"status":"#{status}","message":#{quote(message)}}))
    end

    def broken(file, error)
      test(file, 0, "", "broken", GateloopReport.describe(error))
    end

    # Ends a report that has every test, and leaves the checksum of what the runner itself has reported.
    def finish
      return unless Process.pid == @pid

      write('{"end":true}')
      require "digest/sha2"
      @open.call("#{@file.path}.seal", "w") { |seal| seal.write(Digest::SHA256.hexdigest(@text)) }
      ENV.delete(NESTED)
    end

    private

    def write(line)
      return unless Process.pid == @pid

      line = "#{line}\n".b
      @text << line
      @file.write(line)
    end

    def quote(text)
      %("#{GateloopReport.utf8(text).gsub(/["\\\x00-\x1f]/) { |c| format("\\u%04x", c.ord) }}")
    end
  end

  class << self
    attr_accessor :loading, :unloaded, :all_ran, :stopped

    def report
      @report ||= Report.new
    end

    def utf8(text)
      text.to_s.dup.force_encoding("UTF-8").scrub("?")
    end

    # Returns an error's message, and the frames that are the project's.
    def describe(error)
      frames = Array(error.backtrace).reject { |frame| frame.start_with?(HERE, "<internal:", "-e:") || frame =~ %r{/gems/|/lib/ruby/|/bin/} }
      ["#{error.class}: #{utf8(error.message)}", *frames.first(10).map { |frame| utf8(frame) }].join("\n")
    end

    def source_line(file, line)
      @sources ||= Hash.new { |sources, name| sources[name] = File.file?(name) ? File.readlines(name) : [] }
      utf8(@sources[file.to_s][line.to_i - 1]).strip
    end

    def rspec_name(example)
      # RSpec names an example without a title for its outcome, so its code must do.
      title = example.metadata[:description_args].compact.join(" ")
      title = source_line(example.metadata[:absolute_file_path], example.metadata[:line_number]) if title.empty?
      [*example.example_group.parent_groups.reverse.map(&:description), title].reject(&:empty?).map { |part| utf8(part) }.join(" > ")
    end

    # A test that is a block has a title. Its method's name has a number, which changes as tests are added.
    def minitest_name(klass, method, file, line)
      example = method[/\Atest_\d{4}_(.*)/m, 1]
      return "#{klass.gsub("::", " > ")} > #{example}" if example

      title = source_line(file, line)[/\Atest\s*\(?\s*(["'])(.*)\1/, 2]
      title && !title.include?("\#{") ? "#{klass} > #{title}" : "#{klass}::#{method}"
    end
  end

  module RSpecRunner
    def run(*)
      return super if ENV.key?(NESTED)

      report = GateloopReport.report
      super.tap { report.finish unless RSpec.world.wants_to_quit }
    end
  end

  module RSpecConfiguration
    def load_spec_files(*)
      super
      RSpec.world.wants_to_quit = false # a file that does not load must hide no others
      report = GateloopReport.report
      RSpec.world.example_groups.select! { |group| report.wants?(group.metadata[:file_path]) }
      RSpec.world.example_groups.each do |outermost|
        outermost.descendants.each do |group|
          group.examples.reject! { |example| report.leaves_out?(outermost.metadata[:file_path]) { GateloopReport.rspec_name(example) } }
        end
      end
    end

    private

    def load_file_handling_errors(method, file)
      GateloopReport.loading = file
      super
    ensure
      GateloopReport.loading = nil
    end
  end

  module RSpecReporter
    def fail_fast_limit_met?
      GateloopReport.stopped
    end

    def notify_non_example_exception(error, *)
      GateloopReport.report.broken(GateloopReport.loading, error) if GateloopReport.loading
      super
    end

    def example_finished(example)
      groups = example.example_group.parent_groups
      file = groups.last.metadata[:file_path]
      # A shared example lies where it is included.
      line = [example, *groups].map(&:metadata).find { |place| place[:file_path] == file }[:line_number]
      name = GateloopReport.rspec_name(example)
      result = example.execution_result
      status = RSpec.configuration.dry_run? || result.status == :pending ? "skipped" : result.status
      errors = result.exception.respond_to?(:all_exceptions) ? result.exception.all_exceptions : [result.exception].compact
      GateloopReport.report.test(file, line, name, status, result.pending_message || errors.map { |e| GateloopReport.describe(e) }.join("\n"))
      GateloopReport.stopped = true if GateloopReport.report.may_stop && errors.any? { |e| e.class.name == "RSpec::Expectations::ExpectationNotMetError" }
      super
    end
  end

  # Stands among Minitest's reporters.
  class MinitestReporter
    attr_accessor :io

    def initialize
      @lock = Mutex.new
    end

    def start(*); end
    def prerecord(*); end
    def report(*); end

    def synchronize(&block)
      @lock.synchronize(&block)
    end

    def passed?
      !GateloopReport.unloaded
    end

    def record(result)
      file, line = result.source_location
      status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      errors = result.failures.map { |failure| GateloopReport.describe(failure.respond_to?(:error) ? failure.error : failure) }
      GateloopReport.report.test(file, line, GateloopReport.minitest_name(result.klass, result.name, file, line), status, errors.join("\n"))
    end
  end

  module MinitestSelection
    def runnable_methods
      report = GateloopReport.report
      super.select do |method|
        next true unless method_defined?(method)

        file, line = instance_method(method).source_location
        report.wants?(file) && !report.leaves_out?(file) { GateloopReport.minitest_name(name.to_s, method.to_s, file, line) }
      end
    end
  end

  module MinitestRunner
    def run(*)
      report = GateloopReport.report
      Minitest::Runnable.runnables.each { |suite| suite.singleton_class.prepend(MinitestSelection) }
      super.tap { report.finish if GateloopReport.all_ran }
    end

    def init_plugins(options)
      options[:fail_fast] = false
      super.tap { reporter << MinitestReporter.new }
    end

    # An interrupt leaves these early. The second is the first's name from Minitest 6 on.
    %i[__run run_all_suites].each do |name|
      define_method(name) { |*args| super(*args).tap { GateloopReport.all_ran = true } }
    end
  end

  # Rake's loader, or a one-line program, requires the test files in turn. One that does not load must hide no others.
  module Loader
    def require(file)
      return super unless file.to_s =~ TEST_FILE && caller_locations(1, 1).first.path == $PROGRAM_NAME

      begin
        super
      rescue ScriptError, StandardError => e
        raise unless defined?(Minitest)

        warn GateloopReport.describe(e)
        GateloopReport.unloaded = true
        GateloopReport.report.broken(file, e)
      end
    end
  end

  unless ENV.key?(NESTED)
    hooks = { "RSpec::Core::Runner" => RSpecRunner, "RSpec::Core::Configuration" => RSpecConfiguration, "RSpec::Core::Reporter" => RSpecReporter }
    name_of = Module.instance_method(:name)
    TracePoint.new(:end) do |point|
      name = name_of.bind(point.self).call
      point.self.prepend(hooks[name]) if hooks[name]
      point.self.singleton_class.prepend(MinitestRunner) if name == "Minitest"
    end.enable
    # Ruby loads what its -r names before what RUBYOPT does. Minitest's own exit handler then runs after ours.
    came_first = defined?(Minitest) && Minitest.singleton_class.prepend(MinitestRunner)
    TOPLEVEL_BINDING.receiver.extend(Loader)

    pid = Process.pid
    at_exit do
      error = $!
      next unless defined?(Minitest) && Process.pid == pid && !all_ran

      report.broken($PROGRAM_NAME, error) if $PROGRAM_NAME =~ TEST_FILE && (error.is_a?(ScriptError) || error.is_a?(StandardError))
      exit(false) if unloaded && !came_first
    end
  end
end
