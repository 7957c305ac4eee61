// A click often changes the page. These two rules keep the next click from landing on something that was not meant.

/** The second click of a double click may find another button, or a dialog, under the pointer. */
function ignoreRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest('button, a')) return;
  event.preventDefault();
  event.stopPropagation();
}

/** After a click on a row's button, the rows and the report above them keep their heights until the mouse leaves it. */
function holdLayout(event: PointerEvent): void {
  const place = (event.target as Element).closest('td button')?.getBoundingClientRect();
  if (!place || event.pointerType !== 'mouse') return;
  const blocks = [...document.querySelectorAll<HTMLElement>('.verdict, tbody tr')].filter(({ style }) => !style.height);
  const heights = blocks.map((block) => block.getBoundingClientRect().height);
  for (const [index, block] of blocks.entries()) block.style.height = `${heights[index]}px`;

  addEventListener('pointermove', function release({ clientX, clientY }) {
    if (clientX >= place.left && clientX <= place.right && clientY >= place.top && clientY <= place.bottom) return;
    for (const block of blocks) block.style.height = '';
    removeEventListener('pointermove', release);
  });
}

export function steadyPointer(): void {
  addEventListener('click', ignoreRepeatedClick, { capture: true });
  addEventListener('pointerdown', holdLayout);
}
