// Which patterns an approval may offer for a part of a command.
import type { CommandPart } from './parts.js';
import { covers } from './patterns.js';
import { runsCommands } from './programs.js';
import { programName, wordSet } from './words.js';

/** Given any arguments, these can run any code, or do damage that is hard to undo. */
const NEVER_WIDE = wordSet(`
  awk bun bunx clojure deno dotnet elixir erl expect gawk ghci groovy guile ipython irb java jshell julia kotlin lua luajit
  mawk nawk node nodejs nu osascript perl php powershell pwsh py pypy python pythonw r racket rscript ruby scala swift tclsh
  ts-node tsx wish xonsh cmd jruby nodemon vite-node wsl
  bundle cc clang cmake composer conda corepack g++ gcc gem gmake go gradle gradlew just make mamba micromamba mvn mvnw ninja nix
  nix-shell npx pip pipenv pipx pnpx poetry rake rustc uv uvx
  ansible ansible-playbook apt apt-get brew bwrap crontab direnv dnf dpkg entr fd find firejail gdb hyperfine launchctl lldb
  arch dotenv fdfind mise setarch sudoedit open perf screen systemd-run tmux valgrind xdg-open yum
  curl ftp mosh nc ncat netcat rsync scp sftp socat ssh sshpass telnet wget
  duckdb mongo mongosh mysql psql redis-cli sqlite
  ed emacs ex gsed less m4 man more nano nvim sed tar vi view vim zip
  chgrp chmod chown dd mkfs mount rm shred`);

const NODE_TASKS = 'test ls list view outdated why';
const CONTAINER_TASKS = 'ps images logs inspect version';

/** Programs with some subcommands that run any code. Only the subcommands that are listed here are offered. */
const SUBCOMMANDS = new Map(
  Object.entries({
    git: `add blame branch checkout commit describe diff fetch grep log ls-files merge pull push remote restore rev-parse show
      stash status switch tag`,
    npm: NODE_TASKS,
    pnpm: NODE_TASKS,
    yarn: NODE_TASKS,
    cargo: 'build check clippy fmt test tree',
    docker: CONTAINER_TASKS,
    'docker-compose': CONTAINER_TASKS,
    podman: CONTAINER_TASKS,
    kubectl: 'get describe logs top',
    helm: 'list status history',
    systemctl: 'status is-active list-units',
    terraform: 'plan validate show fmt',
    gh: 'issue pr status search',
    aws: '',
    az: '',
    gcloud: '',
  }).map(([program, subcommands]) => [program, wordSet(subcommands)]),
);
const SCRIPT_RUNNERS = wordSet('npm pnpm yarn');
/** In any other program, these subcommands probably run what follows them. */
const RUNNING_SUBCOMMANDS = wordSet('run exec eval shell ssh x');

/** Their first argument is a file or a text, and not a subcommand. */
const WITHOUT_SUBCOMMANDS = wordSet(`
  cat cd cp cut diff du echo file grep head jq ls mkdir mv rg sort stat tail touch tree uniq wc which`);

/** From narrow to wide, such as `deploy status *` and `deploy *`. Each covers the part. */
export function suggestPatterns(part: CommandPart): string[] {
  // Only words that need no quotes, so that a label is short and cannot be mistaken.
  const [path = '', second = '', third = ''] = part.words.map(({ value = '' }) => value);
  if (!/^[\w./][\w./+-]{0,99}$/.test(path)) return [];
  const name = programName(path);
  // `python3.12`, `gcc-14` and `mkfs.ext4` count as `python`, `gcc` and `mkfs`.
  const family = name.replace(/-?\d.*|\..*/, '');
  if ([name, family].some((each) => runsCommands(each) || NEVER_WIDE.has(each))) return [];
  return prefixesOf(name, second, third)
    .map((words) => [path, ...words, '*'].join(' '))
    .filter((pattern) => covers(pattern, part));
}

function prefixesOf(name: string, second: string, third: string): string[][] {
  const isName = (word: string) => /^[a-z][\w:-]{0,39}$/.test(word);
  if (SCRIPT_RUNNERS.has(name) && second === 'run') return isName(third) ? [[second, third]] : [];
  const known = SUBCOMMANDS.get(name);
  if (known) return isName(second) && known.has(second) ? [[second]] : [];
  if (WITHOUT_SUBCOMMANDS.has(name) || second === '.') return [[]];
  if (RUNNING_SUBCOMMANDS.has(second) || runsCommands(second)) return [];
  return isName(second) ? [[second], []] : [[]];
}
