- {uid: 'Calendar::"desk"', attrs: {weekdays: [1, 2, 3, 4, 5], opens: 8, closes: 18}}

- {uid: 'Agent::"helpdesk"', parents: ['Team::"servicedesk"']}

- {uid: 'User::"gus"', parents: ['Team::"staff"']}
- {uid: 'User::"greta"', parents: ['Team::"staff"', 'Team::"analysts"']}

- {uid: 'KnowledgeBase::"general"', attrs: {readers: {type: Team, id: staff}}}

- {uid: 'Account::"gus"', attrs: {owner: {type: User, id: gus}, privileged: false}}

- {uid: 'Ticket::"T-1"', attrs: {requester: {type: User, id: gus}, account: {type: Account, id: gus}}}
- {uid: 'Ticket::"T-9"', attrs: {requester: {type: User, id: gus}, account: {type: Account, id: gus}}}
