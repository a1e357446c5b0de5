export const HELP = `Usage: execplace <command> [options]

  info                  the driver, NVRTC, the devices and their partition sizes
  sweep <workload.mjs>  measure urgent latency against bulk throughput on device 0, for each split and for preemption
  report <sweep.json>   make the HTML report again from a stored sweep
  worker <job.mjs>      run a pool's items from a queue in Redis, with a process for each GPU, until SIGTERM or Ctrl-C

Options of sweep:
  --p99 <time>          the target, such as 500us or 2ms: recommend the smallest partition that meets it,
                        or preemption if that meets it with more bulk throughput
  --sms <n,n,...>       the sizes of urgent partition to try (default: six, up to half the device)
  --rate <n,n,...>      urgent requests a second; every trial runs at each rate (default: 500)
  --requests <n>        how many are timed in each trial (default: 1000, at least 300)
  --timeout <time>      how long the workload may go without finishing a call (default: 30s)
  --out <path>          write <path>.json and <path>.html (default: sweep)

Options of report:
  --p99 <time>          judge the stored trials by another target
  --out <path>          write <path>.html (default: beside the JSON)

Options of worker:
  --redis <url>         redis://[user:password@]host[:port][/db], or rediss:// (default: $EXECPLACE_REDIS_URL)
  --queue <name>        the queue to work on
  --devices <n,n,...>   the devices to use (default: all)
  --standby             keep a spare process ready on each device
  --depth <n>           the most items in flight in each process (default: 4)
  --timeout <time>      how long an item may take (default: no limit)
  --start-timeout <t>   how long the module may take to start (default: 300s)

Options of all:
  --json                print the result, or the error, as JSON
  -h, --help            show this text

A workload is a module with these exports:
  setup(scheduler)             optional: before each trial, makes the state that calls share
  urgent(scope, place, state)  serves one request
  bulk(scope, place, state)    does one item of the bulk work

Exit codes:
  0    done
  1    the workload, the job module, the device, the disk or Redis failed
  2    a mistake in the command or in a file that it names
  3    no partition meets --p99 (even if preemption does), or info found something missing
  130  interrupted by Ctrl-C; the finished trials are saved`;
