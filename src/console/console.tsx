import { Fragment, render, type VNode } from 'preact';
import { type Rights, rightsOf, SignedIn } from './client/rights.js';
import { session, signOut } from './client/session.js';
import { useStore } from './client/store.js';
import type { Me } from './client/types.js';
import { useLoad } from './client/use-load.js';
import { followHistory, visit } from './client/visits.js';
import { BROWSER_ZONE } from './format.js';
import { Audit } from './pages/audit.js';
import { DeadLetters } from './pages/dead-letters.js';
import { MessagePage } from './pages/message.js';
import { MonitorPage } from './pages/monitor.js';
import { Monitors } from './pages/monitors.js';
import { Overview } from './pages/overview.js';
import { Runs } from './pages/runs.js';
import { SchedulePage } from './pages/schedule.js';
import { Schedules } from './pages/schedules.js';
import { Search } from './pages/search.js';
import { SignIn } from './pages/sign-in.js';
import { Suppressions } from './pages/suppressions.js';
import { TemplatePage } from './pages/template.js';
import { TemplateVersionPage } from './pages/template-version.js';
import { Templates } from './pages/templates.js';
import { OpenDialog } from './parts/dialog.js';
import { Failure, Loading } from './parts/feedback.js';
import { LatestOutcome } from './parts/outcome.js';
import { Page } from './parts/page.js';
import { TopBar } from './parts/top-bar.js';
import { type Route, readRoute } from './route.js';
import { steadyPointer } from './steady-pointer.js';

interface Section {
  path: string;
  label: string;
  /** Without this right, the section is not in the menu. */
  needs?: keyof Rights;
  show(route: Route): VNode;
}

function showTemplates({ item, query: { version } }: Route): VNode {
  if (!item) return <Templates />;
  return version ? <TemplateVersionPage number={item} version={version} /> : <TemplatePage number={item} />;
}

const needs = 'seesService';
const SECTIONS: Section[] = [
  { path: '', label: 'Overview', show: () => <Overview /> },
  {
    path: 'messages',
    label: 'Messages',
    needs: 'seesMail',
    show: ({ item, query }) => (item ? <MessagePage id={item} /> : <Search query={query} />),
  },
  { path: 'dead-letters', label: 'Dead letters', needs, show: () => <DeadLetters /> },
  { path: 'suppressions', label: 'Suppressions', needs, show: ({ query }) => <Suppressions query={query} /> },
  {
    path: 'monitors',
    label: 'Monitors',
    needs,
    show: ({ item }) => (item ? <MonitorPage code={item} /> : <Monitors />),
  },
  {
    path: 'schedules',
    label: 'Schedules',
    needs,
    show: ({ item }) => (item ? <SchedulePage name={item} /> : <Schedules />),
  },
  { path: 'runs', label: 'Runs', needs, show: ({ query }) => <Runs query={query} /> },
  { path: 'templates', label: 'Templates', needs, show: showTemplates },
  { path: 'audit', label: 'Audit', needs: 'managesService', show: ({ query }) => <Audit query={query} /> },
];

const NotFound = () => (
  <Page title="No such page">
    <a href="#/">Go to the overview</a>
  </Page>
);

function Pages({ me }: { me: Me }) {
  const { id, hash } = useStore(visit);
  const route = readRoute(hash);
  const section = SECTIONS.find(({ path }) => path === route.section);
  const offered = SECTIONS.filter((candidate) => !candidate.needs || rightsOf(me)[candidate.needs]);
  return (
    <SignedIn.Provider value={me}>
      <TopBar sections={offered.map(({ path, label }) => [path, label])} current={route.section} />
      {/* Each visit gets a page of its own, which inherits no data, typing or call from the one before. */}
      <Fragment key={id}>{section?.show(route) ?? <NotFound />}</Fragment>
      <LatestOutcome />
      <OpenDialog />
      <footer>
        <small>
          Signed in as {me.name} ({me.scopes.join(', ')}). Times are shown in your browser's time zone, {BROWSER_ZONE}.
        </small>
      </footer>
    </SignedIn.Provider>
  );
}

/** Asks what the key may do before it shows anything. */
function WithKey() {
  const { data: me, error, reload } = useLoad<Me>('v1/me', { refreshMs: (known) => (known ? undefined : 3000) });
  if (me) return <Pages me={me} />;
  if (!error) return <Loading />;
  return (
    <main class="sign-in">
      <Failure error={error} retry={reload} />
      <button type="button" onClick={signOut}>
        Sign out
      </button>
    </main>
  );
}

function Console() {
  const { key, revoked } = useStore(session);
  return key ? <WithKey /> : <SignIn revoked={revoked} />;
}

followHistory();
steadyPointer();
render(<Console />, document.body);
