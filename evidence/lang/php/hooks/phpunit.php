<?php
// PHP reads this before every script. If that is PHPUnit, it changes the arguments so that every test is reported to Gateloop.
(static function () {
    $args = $_SERVER['argv'] ?? [];
    $isPhpunit = preg_match('/^phpunit(-[\d.]+)?(\.phar)?$/', basename(array_shift($args) ?? ''));
    $runsNoTest = preg_grep('/^(-h$|--(help|version|list-|atleast-version|check-version|generate-|migrate-|warm-))/', $args);
    if (!$isPhpunit || $runsNoTest || getenv('GATELOOP_REPORTING') !== false) {
        return;
    }
    putenv('GATELOOP_REPORTING=1');

    // Removes an option from the arguments, and returns its value.
    $take = static function (string ...$names) use (&$args) {
        foreach ($args as $i => $arg) {
            $parts = explode('=', $arg, 2);
            if (in_array($parts[0], $names, true)) {
                $taken = array_splice($args, $i, isset($parts[1]) ? 1 : 2);
                return $parts[1] ?? $taken[1] ?? null;
            }
        }
        return null;
    };
    $args = array_values(preg_grep('/^--stop-on-/', $args, PREG_GREP_INVERT));

    $report = __DIR__ . '/out/' . getmypid() . '.phpunit';
    touch($report);
    $ours = ['--log-junit', $report];
    if ($wanted = $take('--log-junit')) {
        $wanted = $wanted[0] === '/' ? $wanted : getcwd() . "/$wanted";
        register_shutdown_function(static function () use ($report, $wanted) {
            is_dir(dirname($wanted)) || mkdir(dirname($wanted), 0777, true);
            copy($report, $wanted);
        });
    }

    // No argument overrides a config that stops at a failure, so a copy stands in for it.
    $named = $take('-c', '--configuration');
    $folder = $named ?? '.';
    $config = current(array_filter([$folder, "$folder/phpunit.xml", "$folder/phpunit.dist.xml", "$folder/phpunit.xml.dist"], 'is_file'));
    if ($config && !in_array('--no-configuration', $args, true)) {
        $text = preg_replace('/\bstopOn\w+\s*=\s*(["\'])(true|1)\1/', '', file_get_contents($config), -1, $stops);
        $copy = dirname(realpath($config)) . '/.gateloop-' . getmypid() . '.xml';
        if ($stops && file_put_contents($copy, $text)) {
            register_shutdown_function('unlink', $named = $copy);
        }
    }
    if ($named !== null) {
        array_push($ours, '--configuration', $named);
    }

    if (is_file(__DIR__ . '/only.json') && !preg_grep('/^--filter/', $args)) {
        $classes = array_map(static function ($file) {
            return is_file($file) && preg_match('/^\s*(?:final\s+)?class\s+(\w+)/m', file_get_contents($file), $found) ? $found[1] : null;
        }, json_decode(file_get_contents(__DIR__ . '/only.json')));
        if (!in_array(null, $classes, true)) { // or else one is a trait or an abstract class, which any test may use
            array_push($ours, '--filter', '/\b(' . implode('|', $classes) . ')::/');
        }
    }

    $_SERVER['argv'] = $GLOBALS['argv'] = array_merge([$_SERVER['argv'][0]], $ours, $args);
    $_SERVER['argc'] = $GLOBALS['argc'] = count($_SERVER['argv']);

    // The autoloader was made in the user's checkout. A list of classes in it, or rules that have changed since, would not find this tree's code.
    $loader = 'vendor/composer/autoload_static.php';
    if (is_file($loader) && is_file('composer.json')) {
        $manifest = json_decode(file_get_contents('composer.json'), true);
        $rules = array_merge_recursive($manifest['autoload'] ?? [], $manifest['autoload-dev'] ?? []);
        $made = file_get_contents($loader);
        $isStale = !empty($rules['classmap']) || strpos(file_get_contents('vendor/composer/autoload_real.php'), 'setClassMapAuthoritative(true)');
        array_walk_recursive($rules, static function ($path, $namespace) use ($made, &$isStale) {
            $lacksPath = strpos($made, "'/" . preg_replace('~^\.(/|$)|/+$~', '', $path) . "'") === false;
            $isStale = $isStale || $lacksPath || is_string($namespace) && $namespace !== '' && strpos($made, addslashes($namespace)) === false;
        });
        if ($isStale) {
            exec('composer dump-autoload --no-scripts --no-plugins --no-interaction 2>&1');
        }
    }
})();
