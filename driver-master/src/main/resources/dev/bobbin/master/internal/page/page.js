'use strict';
// API data enters the page as a text node or a checked link, never as markup.

const REFRESH_MILLIS = 2000;
const ROWS_AT_FIRST = 12;
const BLOCKS_PER_PAGE = 50;
const SKEW = 5;

const saved = JSON.parse(document.getElementById('saved').textContent);
// The proxy serves the page with or without a trailing slash.
const api = location.pathname.replace(/\/?$/, '/') + 'api/v1';

let overview;
/** The dataset whose blocks are listed, and the offset of the first. */
let listing = null;
const unfolded = new Set();
const openFailures = new Set();
/** The data last drawn in each section. An unchanged one is skipped, to keep selection and focus. */
const drawn = new Map();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

const span = (className, ...children) => element('span', {className}, ...children);
const button = (text, onclick, disabled = false) => element('button', {onclick, disabled}, text);
const count = number => number.toLocaleString('en-US');
const percent = (part, whole) => whole ? Math.round(100 * part / whole) + '%' : '';
const link = (url, text) => /^https?:\/\//.test(url) ? element('a', {href: url, rel: 'noreferrer'}, text) : '';

function size(bytes) {
  const unit = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return unit ? `${(bytes / 1024 ** unit).toFixed(1)} ${' KMGT'[unit]}iB` : `${bytes} B`;
}

function duration(millis) {
  const seconds = Math.round(millis / 1000);
  return seconds < 60 ? `${(millis / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** Returns a stacked bar and a label. The key of each part is the CSS class of its colour. */
function meter(parts, whole, label) {
  const segments = Object.entries(parts).map(([colour, value]) => {
    const segment = span(colour);
    segment.style.width = 100 * value / (whole || 1) + '%';
    return segment;
  });
  return span('', span('meter', ...segments), label);
}

function chart(sizes) {
  const bars = sizes.bars.map((bytes, index) => {
    const first = index * sizes.perBar;
    const which = sizes.perBar === 1
      ? `Partition ${first}`
      : `The largest of partitions ${first} to ${Math.min(sizes.count, first + sizes.perBar) - 1}`;
    const height = 100 * bytes / (sizes.largest || 1);
    return shape(
      'rect',
      {x: index + .05, y: 100 - height, width: .9, height, class: bytes > SKEW * sizes.median ? 'outlier' : ''},
      shape('title', {}, `${which}: ${size(bytes)}`));
  });
  const median = 100 - 100 * sizes.median / (sizes.largest || 1);
  return shape(
    'svg',
    {viewBox: `0 0 ${bars.length} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': 'Partition sizes'},
    ...bars,
    shape('line', {x1: 0, x2: bars.length, y1: median, y2: median}));
}

/** Returns a table. Each column is [heading, function from a row to its cell, optional CSS class]. */
function table(rows, columns) {
  const cells = (tag, show) => element('tr', {}, ...columns.map(
    column => element(tag, {className: column[2] ?? ''}, show(column))));
  return element('table', {},
    element('thead', {}, cells('th', column => column[0])),
    element('tbody', {}, ...rows.map(row => cells('td', column => column[1](row)))));
}

function draw(id, data, content) {
  const signature = JSON.stringify(data);
  if (drawn.get(id) !== signature) {
    drawn.set(id, signature);
    document.getElementById(id).replaceChildren(...content());
  }
}

function drawTable(id, title, rows, columns) {
  const shown = unfolded.has(id) ? rows : rows.slice(0, ROWS_AT_FIRST);
  const unfold = () => {
    unfolded.add(id);
    drawAll();
  };
  draw(id, [shown, rows.length], () => [
    element('h2', {}, title),
    rows.length ? table(shown, columns) : element('p', {className: 'faint'}, 'None'),
    shown.length < rows.length ? element('p', {}, button(`Show all ${count(rows.length)}`, unfold)) : '',
  ]);
}

const latestFirst = rows => [...rows].reverse();
const liveFirst = rows => latestFirst(rows).sort((one, other) => one.freed - other.freed);
const nameColumn = ['Name', row => span('', row.name, row.freed ? span('faint', ' (freed)') : ''), 'name'];
const sizeColumn = (heading, bytesOf) => [heading, row => size(bytesOf(row)), 'number'];
const countColumn = (heading, numberOf) => [heading, row => count(numberOf(row)), 'number'];

function drawApplication({id, name, attempt, state, millis, counters}) {
  document.title = `${name || id} - Bobbin`;
  const tasks = counters.tasksRun ? ` · ${count(counters.tasksRun)} tasks, ${count(counters.tasksRerun)} run again` : '';
  draw('application', [state, millis], () => [
    element('h1', {}, name || id),
    element('p', {className: 'faint'},
      span(state === 'FAILED' ? 'alarm' : '', state), ` · ${duration(millis)} · ${id}, attempt ${attempt}${tasks}`),
  ]);
}

function drawExecutors(executors) {
  const uses = {cache: 'Cache', broadcast: 'Broadcast', unrolling: 'Unrolling', tasks: 'Tasks'};
  const used = ({memory}) => {
    const parts = Object.fromEntries(Object.keys(uses).map(use => [use, memory[use]]));
    const whole = memory.budget + memory.offHeapLimit;
    return meter(parts, whole, `${size(Object.values(parts).reduce((sum, part) => sum + part))} of ${size(whole)}`);
  };
  drawTable('executors', 'Executors', executors, [
    ['Container', row => span('', link(row.logs, row.container) || row.container, row.driver ? span('faint', ' (driver)') : '')],
    ['Node', row => row.node],
    ['Memory', used],
    ...Object.entries(uses).map(([use, label]) => sizeColumn(span('', span('key ' + use), label), row => row.memory[use])),
  ]);
}

function drawNodes(nodes) {
  const disk = ({lost, used, quota}) => {
    if (used === null) {
      return span('alarm', lost ? 'Lost' : 'No answer');
    }
    return quota ? meter({cache: used}, quota, `${size(used)} of ${size(quota)}`) : `${size(used)}, with no quota`;
  };
  drawTable('nodes', 'Nodes', nodes, [
    ['Node', row => row.node],
    ['Disk', disk],
    countColumn('Blocks and map outputs', row => row.blocks),
    sizeColumn('Their size', row => row.bytes),
  ]);
}

function drawDatasets(datasets) {
  const cached = row => row.partitions === null
    ? `${count(row.cached)} blocks`
    : meter({cache: row.cached}, row.partitions, `${percent(row.cached, row.partitions)} of ${count(row.partitions)}`);
  const listable = row => !row.freed && (!saved || saved.blocks[row.id]);
  drawTable('datasets', 'Cached datasets', liveFirst(datasets), [
    nameColumn,
    ['Level', row => row.level ?? ''],
    ['Cached', cached],
    sizeColumn('Memory', row => row.memoryBytes),
    sizeColumn('Disk', row => row.diskBytes),
    ['Hit rate', row => percent(row.hits, row.hits + row.misses), 'number'],
    countColumn('Evictions', row => row.evictions),
    countColumn('Did not fit', row => row.overflows),
    ['', row => listable(row) ? button('Blocks', () => list({dataset: row, offset: 0})) : ''],
  ]);
}

function drawShuffles(shuffles) {
  const of = show => row => row.partitions ? show(row.partitions) : '';
  const largest = sizes => span(
    sizes.largest > SKEW * sizes.median ? 'alarm' : '',
    `${sizes.estimated ? 'about ' : ''}${size(sizes.largest)} (no. ${sizes.largestPartition})`);
  drawTable('shuffles', 'Shuffles', liveFirst(shuffles), [
    nameColumn,
    ['Maps', row => `${count(row.mapsDone)} of ${count(row.maps)}`, 'number'],
    sizeColumn('Size', row => row.bytes),
    ['Partitions', of(sizes => count(sizes.count)), 'number'],
    ['Their sizes, and the median', of(chart)],
    ['Median', of(sizes => size(sizes.median)), 'number'],
    ['Largest', of(largest), 'number'],
  ]);
}

function drawFailures(failures) {
  if (!failures.length) {
    return;
  }
  const details = failure => {
    const key = failure.time + failure.summary;
    const ontoggle = event => event.target.open ? openFailures.add(key) : openFailures.delete(key);
    return element('details', {open: openFailures.has(key), ontoggle},
      element('summary', {}, span('alarm', failure.summary), ' ', span('faint', failure.details.split('\n')[0])),
      element('pre', {}, failure.details));
  };
  drawTable('failures', 'Failures', latestFirst(failures), [
    ['Time', row => new Date(row.time).toLocaleTimeString()],
    ['What happened', details, 'name'],
    ['Logs', row => link(row.logs, row.container ?? 'driver')],
  ]);
}

function drawAll() {
  drawApplication(overview.application);
  draw('advice', overview.advice, () => overview.advice.map(text => element('p', {}, text)));
  drawFailures(overview.failures);
  drawExecutors(overview.executors);
  drawNodes(overview.nodes);
  drawDatasets(overview.datasets);
  drawShuffles(overview.shuffles);
  drawTable('broadcasts', 'Broadcasts', liveFirst(overview.broadcasts), [
    nameColumn,
    countColumn('Pieces', row => row.pieces),
    countColumn('Containers', row => row.containers),
    sizeColumn('In their memory', row => row.memoryBytes),
    countColumn('Nodes', row => row.nodes),
    sizeColumn('On their disks', row => row.diskBytes),
  ]);
  drawTable('stages', 'Stages', latestFirst(overview.stages), [
    nameColumn,
    ['Tasks', row => meter({cache: row.tasksDone}, row.tasks, `${count(row.tasksDone)} of ${count(row.tasks)}`)],
    ['Time', row => duration(row.millis), 'number'],
  ]);
}

async function get(path) {
  const response = await fetch(api + path);
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response.json();
}

function list(wanted) {
  listing = wanted;
  drawBlocks().catch(showUnreachable);
}

async function drawBlocks() {
  const wanted = listing;
  if (!wanted) {
    draw('blocks', null, () => []);
    return;
  }
  const {dataset, offset} = wanted;
  const kept = saved?.blocks[dataset.id];
  const {total, blocks} = kept
    ? {total: kept.total, blocks: kept.blocks.slice(offset, offset + BLOCKS_PER_PAGE)}
    : await get(`/datasets/${dataset.id}/blocks?offset=${offset}&limit=${BLOCKS_PER_PAGE}`);
  if (wanted !== listing) {
    return;
  }
  const reachable = kept ? kept.blocks.length : total;
  const lastPage = Math.max(0, Math.ceil(reachable / BLOCKS_PER_PAGE) - 1) * BLOCKS_PER_PAGE;
  const turn = (text, to) => button(text, () => list({dataset, offset: to}), to < 0 || to > lastPage || to === offset);
  const place = ({container, node, bytes}) =>
    element('div', {}, `${size(bytes)} ${container ? `in the memory of ${container}, on` : 'on the disk of'} ${node}`);
  draw('blocks', [dataset.id, offset, total, blocks], () => [
    element('h2', {}, `Blocks of ${dataset.name}`),
    element('p', {},
      turn('First', 0), turn('Previous', offset - BLOCKS_PER_PAGE), turn('Next', offset + BLOCKS_PER_PAGE),
      turn('Last', lastPage), button('Close', () => list(null)),
      span('faint', `${count(total)} blocks${reachable < total ? `, of which this file has ${count(reachable)}` : ''}`)),
    table(blocks, [
      ['Partition', block => String(block.partition)],
      ['Copies', block => element('div', {}, ...block.copies.map(place))],
    ]),
  ]);
}

function showUnreachable() {
  const trouble = document.getElementById('trouble');
  trouble.textContent = 'The application does not answer, and may have ended. This is its last known state.';
  trouble.hidden = false;
}

async function refresh(failures = 0) {
  try {
    if (!document.hidden || !overview) {
      overview = await get('');
      document.getElementById('trouble').hidden = true;
      drawAll();
      await drawBlocks();
    }
    setTimeout(refresh, REFRESH_MILLIS);
  } catch {
    showUnreachable();
    // Back off: each try is a request to the ResourceManager, and a tab may stay open for days.
    setTimeout(refresh, REFRESH_MILLIS * 2 ** Math.min(failures, 10), failures + 1);
  }
}

if (saved) {
  overview = saved.overview;
  drawAll();
} else {
  refresh();
}
