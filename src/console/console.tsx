import { Fragment, render, type VNode } from 'preact';
import { useSession } from './client/session.js';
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
import { TemplatePage } from './pages/template.js';
import { Templates } from './pages/templates.js';
import { Page } from './parts/page.js';
import { TopBar } from './parts/top-bar.js';
import { type Route, useRoute } from './route.js';

const SECTIONS: { path: string; label: string; show(route: Route): VNode }[] = [
  { path: '', label: 'Overview', show: () => <Overview /> },
  {
    path: 'messages',
    label: 'Messages',
    show: ({ item, query }) => (item ? <MessagePage id={item} /> : <Search query={query} />),
  },
  { path: 'dead-letters', label: 'Dead letters', show: () => <DeadLetters /> },
  { path: 'monitors', label: 'Monitors', show: ({ item }) => (item ? <MonitorPage code={item} /> : <Monitors />) },
  { path: 'schedules', label: 'Schedules', show: ({ item }) => (item ? <SchedulePage name={item} /> : <Schedules />) },
  { path: 'runs', label: 'Runs', show: ({ query }) => <Runs query={query} /> },
  {
    path: 'templates',
    label: 'Templates',
    show: ({ item, query }) => (item ? <TemplatePage number={item} version={query.version} /> : <Templates />),
  },
];

const NotFound = () => (
  <Page title="No such page">
    <a href="#/">Go to the overview</a>
  </Page>
);

function Console() {
  const { key, revoked } = useSession();
  const route = useRoute();
  if (!key) return <SignIn revoked={revoked} />;
  const section = SECTIONS.find(({ path }) => path === route.section);
  return (
    <>
      <TopBar sections={SECTIONS.map(({ path, label }) => [path, label])} current={route.section} />
      {/* Each address gets a page of its own, which inherits no data, typing or call from the one before. */}
      <Fragment key={JSON.stringify(route)}>{section?.show(route) ?? <NotFound />}</Fragment>
    </>
  );
}

render(<Console />, document.body);
